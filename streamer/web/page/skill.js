// Recent skill across the network, beside persistence and the raw model.

import { el, fill, note, table } from "./dom.js";
import { number, signedPercent } from "./words.js";

const UNITS = { visibility: "m", pm25: "µg/m³", dust: "grades" };

export function showSkill(scores, target) {
  const find = (band, system) => scores.find((score) => score.band === band && score.system === system);
  const gain = (ours, theirs) => {
    const share = theirs ? 1 - ours / theirs : null;
    return el("b", { className: share < 0 ? "bad" : "" }, signedPercent(share));
  };
  const rows = scores
    .filter(({ system }) => system === "model")
    .map(({ band, n, mb, rmse, brier }) => {
      const [persistence, raw] = [find(band, "persistence"), find(band, "raw")];
      const errors = [rmse, persistence?.rmse, raw?.rmse].map((each) => number(each));
      return [
        band,
        gain(rmse, persistence?.rmse),
        gain(brier, persistence?.brier),
        ...errors,
        number(mb, 2),
        number(n, 9),
      ];
    });
  const headings = ["Lead", "RMSE skill", "Brier skill", "RMSE", "Persistence", "Raw NWP", "Bias", "Cases"];
  fill("skill-note", rows.length > 0 && `Errors in ${UNITS[target]}; skill is the gain on persistence`);
  fill("scores", rows.length ? table(headings, rows) : note("No forecast has been verified yet."));
}
