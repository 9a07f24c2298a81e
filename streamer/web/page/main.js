// What is chosen, and keeping it all up to date. The choice lives in the address, so it can be bookmarked.

import { showAlerts } from "./alerts.js";
import { ask, following } from "./api.js";
import { drawChart } from "./chart.js";
import { byId } from "./dom.js";
import { PAGE_SIZE, showGrid } from "./grid.js";
import { showOutage, showStatus } from "./header.js";
import { drawMap, showMap } from "./map.js";
import { showScale } from "./risk.js";
import { showSkill } from "./skill.js";
import { loadStation, showStation } from "./station.js";
import { hourOf } from "./words.js";

const POLL_MS = 3000;
const STATUS_PATIENCE_MS = 10_000;
const phone = matchMedia("(max-width: 640px)");
const oneColumn = matchMedia("(max-width: 1080px)");
const choice = { hours: phone.matches ? 24 : 96, search: "", offset: 0, ...fromAddress() };
let status;
let overview;

function fromAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return { target: given.get("target"), station: given.get("station") };
}

function choose(change, { reveal = false } = {}) {
  const isAnother = ["station", "target"].some((name) => name in change && change[name] !== choice[name]);
  Object.assign(choice, change);
  const { target, station } = choice;
  history.replaceState(null, "", `#${new URLSearchParams(station ? { target, station } : { target })}`);
  if (isAnother) byId("station").classList.add("loading");
  if (reveal && oneColumn.matches) byId("station").scrollIntoView({ behavior: "smooth" });
  if ("offset" in change) byId("grid").scrollTop = 0;
  if (overview) showNetwork();
  if (status) update().catch((error) => showOutage(error, status));
}

function showNetwork() {
  choice.station ??= overview.positions.station[0];
  showGrid(overview, choice, choose);
  showMap(overview.positions, choice.station, choose);
}

const followOverview = following(
  (question) => ask("overview", { ...question, limit: PAGE_SIZE }),
  (answer) => {
    overview = answer;
    showNetwork();
    if (choice.offset && !overview.rows.length) choose({ offset: 0 });
  },
);
const followStation = following(loadStation, (answer, question) => {
  Object.assign(byId("station"), { hidden: false, className: "column" });
  showStation(answer, { ...question, now: hourOf(status.time) });
});
const followAlerts = following(
  () => Promise.all([ask("alerts"), ask("alerts/controls")]),
  ([alerts, controls]) => showAlerts(alerts, controls, !status.problems.length, choose),
);
const followSkill = following((target) => ask("scores", { target }), showSkill);

async function update() {
  const { edition, feeds, targets, time } = status;
  if (!targets.some(({ name }) => name === choice.target)) choice.target = targets[0]?.name ?? "visibility";
  const { target, hours, search, offset } = choice;
  const [hour, minute] = [time.slice(0, 13), time.slice(0, 16)];
  showStatus(status, target, choose);

  async function updateStations() {
    await followOverview({ target, hours, search, offset }, edition, hour);
    if (!choice.station || overview?.target !== choice.target) return;
    const question = { station: choice.station, target: choice.target, threshold: overview.threshold };
    await followStation(
      question,
      edition,
      minute,
      feeds.map(({ newest }) => newest),
    ).catch((error) => {
      if (error.status !== 404) throw error;
      byId("station").hidden = true; // it has left the list
      choice.station = null;
      showNetwork();
    });
  }
  await Promise.all([updateStations(), followAlerts(time), followSkill(target, edition, minute)]);
}

async function poll() {
  try {
    status = await ask("status", {}, STATUS_PATIENCE_MS);
    await update();
  } catch (error) {
    showOutage(error, status);
  }
  setTimeout(poll, POLL_MS);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  drawMap();
  drawChart();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(localStorage.theme ?? (prefersDark.matches ? "dark" : "light"));
prefersDark.onchange();
byId("theme").onclick = () =>
  setTheme((localStorage.theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark"));
byId("search").oninput = (event) => choose({ search: event.target.value, offset: 0 });
onhashchange = () => choose(fromAddress());
showScale();
poll();
