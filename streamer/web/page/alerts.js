// Active alerts of every target, and the mutes and exclusions that hold others back.

import { el, fill } from "./dom.js";
import { FLAGS, amount, crossing, dated, hourOf, number, percent, when } from "./words.js";

const GRAVE = ["severe", "extreme"];

export function showAlerts({ matches, alerts }, controls, isWell, choose) {
  const aside = (text) => el("li", { className: "note" }, text);
  const quiet = isWell
    ? "No active alerts."
    : "None is active, but with the problems above that is no all-clear.";
  document.title = matches ? `(${matches}) hazecast` : "hazecast";
  fill("alert-count", "Alerts ", matches > 0 && el("span", { className: "tag" }, number(matches, 6)));
  fill(
    "alerts",
    alerts.map((alert) => el("li", {}, entry(alert, choose))),
    !matches && aside(quiet),
    matches > alerts.length && aside(`and ${number(matches - alerts.length, 6)} more`),
  );
  fill(
    "controls",
    held(controls).map((text) => el("li", {}, text)),
  );
}

function entry(alert, choose) {
  const { station, station_name: name, target, unit, end, probability, worst_value } = alert;
  const onset = when(hourOf(alert.onset));
  const event = crossing(target === "pm25" ? "above" : "below", alert.threshold, unit);
  const facts = [
    alert.observed ? `Observed since ${onset}` : end ? `${onset} to ${when(hourOf(end))}` : `From ${onset}`,
    alert.observed && end && `until ${when(hourOf(end))}`,
    probability != null && `${percent(probability)} ${event}`,
    worst_value != null && `worst ${amount(worst_value, unit)}`,
    ...alert.flags.map((flag) => FLAGS[flag] ?? flag.replaceAll("_", " ")),
  ];
  return el(
    "button",
    { value: alert.id, title: alert.headline, onclick: () => choose({ station, target }, { reveal: true }) },
    el("b", {}, alert.event === "pm25" ? "PM2.5" : alert.event[0].toUpperCase() + alert.event.slice(1)),
    el("span", { className: "name" }, name ?? station, name && el("small", {}, ` ${station}`)),
    el("span", { className: GRAVE.includes(alert.severity) ? "tag bad" : "tag" }, alert.severity),
    el(
      "small",
      {},
      facts.filter(Boolean).map((fact) => el("span", {}, fact)),
    ),
  );
}

function held({ mutes, exclusions }) {
  const ending = ({ until, note }) => `until ${dated(hourOf(until))}${note && ` (${note})`}`;
  return [
    ...mutes.map((m) => `Muted: ${m.rule ?? "every rule"} at ${m.station ?? "every station"} ${ending(m)}`),
    ...exclusions.map((e) => `Excluded: ${e.variable} at ${e.station} ${ending(e)}`),
  ];
}
