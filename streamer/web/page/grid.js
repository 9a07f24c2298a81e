// Stations by hours. The daemon ranks them and gives one page, so a large network costs no more.

import { el, fill, note, toggle } from "./dom.js";
import { peak, strip } from "./risk.js";
import { FLAGS, amount, crossing, hourOf, number, percent, tick, when } from "./words.js";

export const PAGE_SIZE = 50;
const SUBJECTS = { visibility: "visibility", pm25: "PM2.5", dust: "dust" };
const WINDOWS = { 12: "12 h", 24: "24 h", 96: "All" };

export function showGrid(overview, choice, choose) {
  const { target, worse, threshold, unit, rows, matches } = overview;
  const hours = overview.time.map(hourOf);
  const times = hours.map(when);
  const span = ([count, label]) =>
    toggle(+count === choice.hours, () => choose({ hours: +count, offset: 0 }), label);
  fill(
    "event",
    `Chance of ${SUBJECTS[target]} ${crossing(worse, threshold, unit)}`,
    target === "dust" && ", if dry",
  );
  fill("windows", Object.entries(WINDOWS).map(span));
  fill(
    "grid",
    rows.length
      ? axis(hours)
      : note(overview.issue_time ? "No station matches." : "Waiting for the first forecast."),
    rows.map((each) => row(each, overview, times, choice, choose)),
  );
  fill("pages", matches > PAGE_SIZE ? pages(matches, choice, choose) : rows.length > 1 && "Worst first");
}

function axis(hours) {
  const step = hours.length > 48 ? 12 : hours.length > 12 ? 6 : 3;
  const fits = (i) => hours.length - i >= hours.length / 16;
  const label = (hour, i) => el("span", {}, hour % step === 0 && fits(i) && tick(hour));
  return el(
    "div",
    { className: "row axis note" },
    el("span", {}, `From ${when(hours[0])} UTC`),
    el("div", { className: "hours" }, hours.map(label)),
    el("span", {}, "Peak"),
    el("span", {}, "Worst"),
  );
}

function row({ station, name, issue_time, flags, value, chance }, overview, times, choice, choose) {
  const { unit, worse } = overview;
  const isOld = issue_time !== overview.issue_time;
  const warning = isOld ? "old" : flags.includes("no_report") && "silent";
  const worst = peak(value, worse === "below" ? Math.min : Math.max);
  const title = [station, name, ...flags.map((flag) => FLAGS[flag] ?? flag)].filter(Boolean).join(" · ");
  return el(
    "button",
    {
      className: isOld ? "row old" : "row",
      ariaPressed: station === choice.station,
      onclick: () => choose({ station }, { reveal: true }),
    },
    el(
      "span",
      { className: "name", title },
      warning && [el("span", { className: "tag bad" }, warning), " "],
      name ?? station,
      name && el("small", {}, ` ${station}`),
    ),
    strip(chance, (i) => `${times[i]}: ${percent(chance[i])}, ${amount(value[i], unit)}`),
    el("b", {}, percent(peak(chance))),
    el("span", { className: "note" }, amount(worst, unit)),
  );
}

function pages(matches, { offset }, choose) {
  const turn = (by, ariaLabel, disabled, sign) =>
    el("button", { ariaLabel, disabled, onclick: () => choose({ offset: offset + by }) }, sign);
  const last = Math.min(offset + PAGE_SIZE, matches);
  return [
    `${number(offset + 1, 6)}–${number(last, 6)} of ${number(matches, 6)}`,
    turn(-PAGE_SIZE, "Previous page", offset === 0, "‹"),
    turn(PAGE_SIZE, "Next page", last === matches, "›"),
  ];
}
