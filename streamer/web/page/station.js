// One station: its latest report, its forecast, the members behind that, and its drivers.

import { address, ask, following } from "./api.js";
import { showChart, thresholds } from "./chart.js";
import { byId, el, fill, note, table } from "./dom.js";
import { peak } from "./risk.js";
import {
  FLAGS,
  TARGETS,
  amount,
  dated,
  duration,
  hourOf,
  number,
  percent,
  signedPercent,
  when,
} from "./words.js";

const OLD_REPORT_H = 4;
const REPORTED = {
  visibility_m: ["Visibility", (value) => amount(value, "m")],
  pm25_ugm3: ["PM2.5", (value) => amount(value, "µg/m³")],
  temperature_c: ["Temp.", (value) => `${number(+value.toFixed(1))} °C`],
  dewpoint_c: ["Dew point", (value) => `${number(+value.toFixed(1))} °C`],
  relative_humidity_pct: ["Humidity", (value) => percent(value / 100)],
  wind_speed_ms: [
    "Wind",
    (value, { wind_direction_deg: from }) =>
      `${from == null || !value ? "" : `${Math.round(from)}° `}${value.toFixed(1)} m/s`,
  ],
};

let picked = {}; // the hour that the forecaster chose to have explained, and for which station and target

export async function loadStation({ station, target }) {
  const question = { station, target };
  const [[forecast, previous], observations, found] = await Promise.all([
    ask("forecasts", question),
    ask("observations", { station, hours: 120 }),
    ask("stations", { station }),
  ]);
  const weights = forecast && (await ask("weights", question).catch((error) => ({ error })));
  return { forecast, previous, observations, weights, name: found[0].name };
}

/** `context` has the station, the target, the hour `now` and the event's `threshold`. */
export function showStation({ forecast, previous, observations, weights, name }, context) {
  const { station, target, now } = context;
  fill("station-name", name ?? station, name && el("small", {}, ` ${station}`));
  showLatest(observations, now);
  for (const id of ["csv", "chart", "reasons", "fusion"]) byId(id).hidden = !forecast;
  fill(
    "flags",
    forecast?.flags.map((flag) => el("li", { className: "tag bad" }, FLAGS[flag] ?? flag)),
  );
  if (!forecast) {
    fill("issued", `No ${TARGETS[target]} forecast is made for this station.`);
    return showChart(undefined);
  }
  const issue = hourOf(forecast.issue_time);
  const pick = (lead) => {
    picked = { station, target, hour: issue + lead };
    explain(forecast, lead);
  };
  fill("issued", `Issued ${dated(issue)}, ${duration((now - issue) * 3600)} ago`);
  byId("csv").href = address("forecast", { station, target, format: "csv" });
  showChart({ forecast, previous, observations, pick, ...context });
  fill("model", forecast.model_version);
  fill(
    "members",
    weights.error ? note(`No weights: ${weights.error.message}`) : membersTable(weights, forecast.unit),
  );
  fill(
    "lead",
    forecast.lead_h.map((lead) => el("option", { value: lead }, `${when(issue + lead)}, +${lead} h`)),
  );
  byId("lead").onchange = (event) => pick(+event.target.value);
  const own = picked.station === station && picked.target === target && picked.hour - issue;
  explain(forecast, forecast.lead_h.includes(own) ? own : worstLead(forecast, context));
}

/** The hour to come with the highest chance of the event or, if there is no chance to speak of, the worst value. */
function worstLead({ issue_time, target, value, ...forecast }, { now, threshold }) {
  const chances = thresholds(forecast).find(({ at }) => at === threshold)?.chances ?? [];
  const badness = peak(chances) >= 0.05 ? chances : value.map((each) => (target === "pm25" ? each : -each));
  const past = Math.max(Math.floor(now - hourOf(issue_time)), 0);
  const first = past < badness.length ? past : 0;
  return Math.max(badness.indexOf(peak(badness.slice(first)), first), 0) + 1;
}

function showLatest({ time, variables, dust_event }, now) {
  const fact = (label, text, className = "") =>
    el("div", {}, el("dt", {}, label), el("dd", { className }, text));
  const lastOf = (name) => variables[name]?.findLastIndex((value) => value != null) ?? -1;
  const newest = Math.max(...Object.keys(REPORTED).map(lastOf));
  if (newest < 0) return fill("latest", fact("Last report", `none in ${time.length / 24} days`, "bad"));
  const hour = hourOf(time[newest]);
  const isOld = now - hour >= OLD_REPORT_H;
  const facts = Object.entries(REPORTED).map(([name, [label, text]]) => {
    const at = lastOf(name);
    if (at < 0) return null;
    const report = Object.fromEntries(
      Object.entries(variables).map(([other, values]) => [other, values[at]]),
    );
    return fact(at < newest ? `${label}, ${when(hourOf(time[at]))}` : label, text(report[name], report));
  });
  fill(
    "latest",
    fact("Last report", isOld ? `${duration((now - hour) * 3600)} ago` : when(hour), isOld ? "bad" : ""),
    facts,
    dust_event[newest] && fact("If dust", dust_event[newest].replaceAll("_", " ")),
  );
}

function membersTable({ bands, members }, unit) {
  const rows = ([first, last], band) =>
    Object.entries(members).map(([name, { weight, nmb, me }], i) => [
      el("small", {}, i === 0 && `${first}–${last} h`),
      name,
      el("b", {}, percent(weight[band])),
      me[band] == null ? "–" : signedPercent(nmb[band]),
      number(me[band], 2),
    ]);
  return table(
    ["Lead", "", "Weight", "NMB", el("span", { title: `Mean error, ${unit}` }, "ME")],
    ...bands.map(rows),
  );
}

const followDrivers = following(
  (station, target, lead_h) => {
    fill("drivers", note("Working them out…"));
    return ask("why", { station, target, lead_h });
  },
  ({ drivers }, _, target) => {
    const largest = Math.max(...drivers.map(({ contribution }) => Math.abs(contribution)));
    const line = (...cells) => el("div", { className: "driver" }, cells);
    const row = ({ description, value, contribution, compressed }) => {
      const className = contribution > 0 === (target === "pm25") ? "worse" : "better";
      const bar = el("i", { className, vars: { size: Math.abs(contribution) / largest } });
      return line(
        el("div", {}, description),
        el("small", {}, value == null ? "missing" : number(value) + (compressed ? " (log)" : "")),
        el("div", { className: "pull", role: "img", ariaLabel: `makes it ${className}` }, bar),
      );
    };
    const sides = el("small", { className: "sides" }, el("span", {}, "better"), el("span", {}, "worse"));
    const heading = line(el("small", {}, "From the data as they stand now"), el("span"), sides);
    fill("drivers", drivers.length ? [heading, drivers.map(row)] : note("This model cannot say."));
  },
);

function explain({ station, target, id }, lead) {
  byId("lead").value = lead;
  followDrivers(station, target, lead, id).catch((error) =>
    fill("drivers", note(`No drivers: ${error.message}`)),
  );
}
