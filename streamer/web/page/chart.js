// Observations running into the forecast, with the threshold chances beneath on the same hours.

import uPlot from "./vendor/uplot/uPlot.esm.js";
import { byId, colour, el, fill, font, toggle } from "./dom.js";
import { peak, strip } from "./risk.js";
import { amount, crossing, hourOf, percent, tick, when } from "./words.js";

const BEFORE_H = 24;
const VISIBILITIES = [50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000];
const LEGEND = {
  observed: "Observed",
  forecast: "Forecast",
  band: "10–90%",
  previous: "Previous",
  raw: "Raw NWP",
  member: "Members",
};
const COLOURS = { observed: "text", forecast: "accent" };
const hidden = new Set(["member"]);
let shown;
let plot;

/** `about` has the forecast, the previous one, the observations, `now`, the event's `threshold` and `pick`. */
export function showChart(about) {
  shown = about;
  drawChart();
}

export function thresholds({ probabilities, unit }) {
  return Object.entries(probabilities)
    .map(([name, chances]) => [name.split("_"), chances])
    .filter(([[, worse]]) => worse !== "grade")
    .map(([[, worse, at], chances]) => ({ at: +at, label: crossing(worse, +at, unit), chances }));
}

function linesOf({ forecast, previous, observations }, hours) {
  const along = (first, values) => values && hours.map((hour) => values[hour - first] ?? null);
  const ahead = (message, values) => along(hourOf(message.issue_time) + 1, values);
  const member = ([label, { value }]) => ({
    kind: "member",
    label,
    values: ahead(forecast, value),
    width: 1,
  });
  const observed = along(hourOf(observations.time[0]), observations.targets[forecast.target]);
  return [
    { kind: "band", label: "90%", values: ahead(forecast, forecast.q90), width: 0 },
    { kind: "band", label: "10%", values: ahead(forecast, forecast.q10), width: 0 },
    ...Object.entries(forecast.members).map(member),
    { kind: "raw", values: ahead(forecast, forecast.raw), width: 1.5, dash: [2, 3] },
    { kind: "previous", values: previous && ahead(previous, previous.value), width: 1.5, dash: [6, 4] },
    { kind: "forecast", values: ahead(forecast, forecast.value), width: 2.5 },
    { kind: "observed", values: observed, width: 1.25 },
  ].filter(({ values }) => values);
}

export function drawChart() {
  plot?.destroy();
  plot = undefined;
  for (const id of ["legend", "chances", "readout"]) fill(id);
  if (!shown) return;
  const { forecast } = shown;
  const issue = hourOf(forecast.issue_time);
  const before = Math.min(BEFORE_H, forecast.lead_h.length);
  const hours = Array.from({ length: before + forecast.lead_h.length + 1 }, (_, i) => issue - before + i);
  const all = linesOf(shown, hours);
  const lines = all.filter(({ kind }) => !hidden.has(kind));
  // A logarithmic axis has no zero.
  const drawn = (value) =>
    value != null && forecast.unit === "m" ? Math.max(value, VISIBILITIES[0]) : value;
  plot = new uPlot(
    options(hours, lines, issue),
    [hours, ...lines.map((l) => l.values.map(drawn))],
    byId("chart"),
  );
  plot.over.onclick = () => hours[plot.cursor.idx] > issue && shown.pick(hours[plot.cursor.idx] - issue);
  showLegend(all);
  showReadout(null);
}

function options(hours, lines, issue) {
  const { unit } = shown.forecast;
  const { clientWidth: width, clientHeight: height } = byId("chart");
  const axis = {
    stroke: colour("muted"),
    font: font(11),
    ticks: { show: false },
    grid: { stroke: colour("line"), width: 1 },
  };
  const step = [3, 6, 12, 24].find((each) => (each * width) / hours.length > 48) ?? 24;
  const upright = uprightAxis(unit);
  return {
    width,
    height,
    padding: [14, 8, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    scales: { x: { time: false, range: [hours[0] - 0.5, hours.at(-1) + 0.5] }, y: upright.scale },
    axes: [
      {
        ...axis,
        size: 24,
        splits: hours.filter((hour) => hour % step === 0),
        values: (_, at) => at.map(tick),
      },
      { ...axis, size: unit === "m" ? 50 : 64, ...upright.axis },
    ],
    series: [{}, ...lines.map((line) => seriesOf(line, unit))],
    bands: lines[0]?.kind === "band" ? [{ series: [1, 2], fill: colour("band") }] : [],
    hooks: {
      drawAxes: [(chart) => drawMarks(chart, issue)],
      ready: [(chart) => showChances(chart, issue)],
      setCursor: [({ cursor: { idx } }) => showReadout(idx == null ? null : hours[idx], lines, idx)],
    },
  };
}

function uprightAxis(unit) {
  const values = (_, splits) => splits.map((at) => amount(at, unit));
  if (unit === "grade") return { scale: { range: [0.6, 5.4] }, axis: { splits: [1, 2, 3, 4, 5], values } };
  const { threshold } = shown;
  if (unit !== "m") {
    return { scale: { range: (_, low, high) => [0, 1.08 * Math.max(high, threshold)] }, axis: { values } };
  }
  const range = (_, low, high) => [
    0.8 * Math.min(low ?? threshold, threshold),
    1.15 * Math.max(high, 10_000),
  ];
  const splits = (_, __, low, high) => VISIBILITIES.filter((at) => at >= low && at <= high);
  return { scale: { distr: 3, range }, axis: { splits, filter: (_, at) => at, values } };
}

function seriesOf({ kind, width, dash }, unit) {
  const stroke = colour(COLOURS[kind] ?? kind);
  return {
    stroke,
    width: width || 0.01, // a band needs its edges' paths
    dash: dash?.map((length) => length * devicePixelRatio),
    points: { show: kind === "observed", size: 4.5, fill: stroke },
    ...(unit === "grade" && { paths: uPlot.paths.stepped({ align: -1 }) }),
  };
}

/** The hours before the issue, the event's threshold, and the present. */
function drawMarks(chart, issue) {
  const { ctx: pen, bbox: box } = chart;
  const x = (hour) => chart.valToPos(hour, "x", true);
  const level = chart.valToPos(shown.threshold - (shown.forecast.unit === "grade" ? 0.5 : 0), "y", true);
  pen.save();
  pen.fillStyle = colour("past");
  pen.fillRect(box.left, box.top, x(issue + 0.5) - box.left, box.height);
  Object.assign(pen, { fillStyle: colour("bad"), globalAlpha: 0.6 });
  pen.fillRect(box.left, Math.round(level), box.width, devicePixelRatio);
  if (x(shown.now) >= box.left && x(shown.now) <= box.left + box.width) {
    Object.assign(pen, { fillStyle: colour("muted"), globalAlpha: 1, font: font(10 * devicePixelRatio) });
    Object.assign(pen, { textAlign: "center", textBaseline: "bottom" });
    pen.fillRect(Math.round(x(shown.now)), box.top, devicePixelRatio, box.height);
    pen.fillText("now", x(shown.now), box.top - devicePixelRatio);
  }
  pen.restore();
}

function showChances(chart, issue) {
  if (chart !== plot) return;
  const left = chart.valToPos(issue + 0.5, "x");
  const margin = chart.bbox.left / devicePixelRatio;
  const vars = { before: `${margin + left}px`, span: `${chart.bbox.width / devicePixelRatio - left}px` };
  const row = ({ label, chances }) =>
    el(
      "div",
      { vars },
      el("span", {}, el("small", {}, label), el("b", { title: "The peak chance" }, percent(peak(chances)))),
      strip(chances, (i) => `${when(issue + 1 + i)}: ${percent(chances[i])} ${label}`),
    );
  const hatching = (isWet) => el("i", { className: isWet ? "risk-none" : "" });
  const wet = shown.forecast.wet?.includes(1) && [
    el("span", { className: "note" }, "expected wet"),
    el("div", { className: "strip" }, shown.forecast.wet.map(hatching)),
  ];
  fill("chances", thresholds(shown.forecast).toReversed().map(row), wet && el("div", { vars }, wet));
}

function showLegend(lines) {
  const flip = (kind) => (hidden.delete(kind) || hidden.add(kind), drawChart());
  const entry = ([kind, label]) => {
    const key = el("i", { className: kind, vars: { colour: colour(COLOURS[kind] ?? kind) } });
    return (
      lines.some((line) => line.kind === kind) && toggle(!hidden.has(kind), () => flip(kind), key, label)
    );
  };
  fill("legend", Object.entries(LEGEND).map(entry));
}

function showReadout(hour, lines, index) {
  if (hour == null)
    return fill("readout", el("small", {}, "Point at an hour for its values. Click it for its drivers."));
  const { forecast } = shown;
  const lead = hour - hourOf(forecast.issue_time);
  const fact = (label, text) => el("span", {}, el("small", {}, `${label} `), text);
  const value = ({ kind, label = LEGEND[kind], values }) =>
    values[index] != null && fact(label, amount(values[index], forecast.unit));
  fill(
    "readout",
    el("b", {}, when(hour)),
    lines.toReversed().map(value),
    lead > 0 && thresholds(forecast).map(({ label, chances }) => fact(label, percent(chances[lead - 1]))),
    forecast.wet?.[lead - 1] === 1 && el("span", { className: "tag" }, "wet: may be fog or rain"),
  );
}

new ResizeObserver(drawChart).observe(byId("chart"));
