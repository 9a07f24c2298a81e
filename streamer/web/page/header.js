// The age of everything, and what is wrong.

import { el, fill, toggle } from "./dom.js";
import { TARGETS, clock, dated, duration, hourOf } from "./words.js";

const FEEDS = { observation: "Reports", pollutant: "Pollutants", aod: "AOD" };

function age(label, { age_s, stale }, time) {
  const text = age_s == null ? "never" : duration(age_s);
  return el(
    "li",
    { title: time ? dated(hourOf(time)) : "" },
    el("span", { className: "note" }, `${label} `),
    stale ? el("span", { className: "tag bad" }, `${text}, stale`) : text,
  );
}

export function showStatus(status, chosen, choose) {
  const target = status.targets.find(({ name }) => name === chosen);
  const tab = ({ name }) => toggle(name === chosen, () => choose({ target: name, offset: 0 }), TARGETS[name]);
  fill("targets", status.targets.map(tab));
  fill(
    "feeds",
    target && age("Forecast", target, target.issue_time),
    status.feeds.map((feed) => age(FEEDS[feed.name] ?? feed.name.replace("nwp/", "NWP "), feed, feed.newest)),
  );
  fill("clock", `${clock(hourOf(status.time))} UTC`);
  document.body.classList.toggle("stale", Boolean(target?.stale));
  const old =
    target?.stale && `Not current: these forecasts were issued on ${dated(hourOf(target.issue_time))}.`;
  showProblems([old, status.problems.length && `${status.problems.join("; ")}.`], false);
}

export function showOutage(error, status) {
  const since = status ? ` What you see is from ${dated(hourOf(status.time))}.` : "";
  fill("clock", el("span", { className: "tag bad" }, "offline"));
  showProblems([`Not updating.${since}`, error.status ? error.message : "The daemon does not answer."], true);
}

function showProblems(lines, offline) {
  fill(
    "problems",
    lines.filter(Boolean).map((line) => el("p", {}, line)),
  );
  document.body.classList.toggle("offline", offline);
}
