// The stations' positions on a grid of latitude and longitude. Zooming closes in on the chosen station.

import { byId, colour, font } from "./dom.js";
import { riskOf } from "./risk.js";

const MARGIN = 24;
const MOST_LABELS = 30;
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 90];

const canvas = byId("map").firstElementChild;
let shown;
let dots = [];
let zoom = 1;

export function showMap(positions, chosen, choose) {
  shown = { positions, chosen, choose };
  drawMap();
}

function extent(values) {
  const [low, high] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  return { middle: (low + high) / 2, size: high - low };
}

/** A network that straddles the date line stays in one piece. */
function unbroken(longitudes) {
  const shifted = longitudes.map((each) => (each + 360) % 360);
  return extent(shifted).size < extent(longitudes).size - 1 ? shifted : longitudes;
}

export function drawMap() {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  dots = [];
  if (!shown?.positions.station.length) return;
  const { station, latitude, chance } = shown.positions;
  const longitude = unbroken(shown.positions.longitude);
  const [across, up] = [extent(longitude), extent(latitude)];
  const squeeze = Math.max(Math.cos((up.middle * Math.PI) / 180), 0.1);
  const fit = (pixels, degrees) => (pixels - 2 * MARGIN) / Math.max(degrees, 0.1);
  const scale = zoom * Math.min(fit(width, across.size * squeeze), fit(height, up.size));
  const focus = zoom > 1 ? station.indexOf(shown.chosen) : -1;
  const centre = { east: longitude[focus] ?? across.middle, north: latitude[focus] ?? up.middle };
  const x = (east) => width / 2 + (east - centre.east) * squeeze * scale;
  const y = (north) => height / 2 - (north - centre.north) * scale;
  dots = station
    .map((id, i) => ({ id, x: x(longitude[i]), y: y(latitude[i]), risk: riskOf(chance[i]) }))
    .filter((dot) => dot.x >= 0 && dot.x <= width && dot.y >= 0 && dot.y <= height);

  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: font(10), fillStyle: colour("muted") });
  for (const east of lines(centre.east, width, squeeze * scale)) {
    rule(pen, x(east), 0, 1, height, degrees(((east + 540) % 360) - 180, "EW"), x(east) + 4, height - 3);
  }
  for (const north of lines(centre.north, height, scale)) {
    const isClear = Math.abs(north) <= 90 && y(north) < height - 16; // of the longitudes' labels
    if (isClear) rule(pen, 0, y(north), width, 1, degrees(north, "NS"), 0, y(north) - 4);
  }
  drawDots(pen);
}

function lines(middle, pixels, perDegree) {
  const step = STEPS.find((each) => each * perDegree >= 70) ?? STEPS.at(-1);
  const first = Math.ceil((middle - pixels / perDegree / 2) / step);
  return Array.from({ length: Math.ceil(pixels / perDegree / step) }, (_, i) => (first + i) * step);
}

const degrees = (value, sides) => `${+Math.abs(value).toFixed(2)}°${sides[+(value < 0)]}`;

function rule(pen, x, y, width, height, label, ...place) {
  pen.fillText(label, ...place);
  pen.save();
  pen.fillStyle = colour("line");
  pen.fillRect(Math.round(x), Math.round(y), width, height);
  pen.restore();
}

function drawDots(pen) {
  const radius = Math.min(Math.max(90 / Math.sqrt(dots.length), 1.3), 6);
  const circle = (dot, size) => (pen.beginPath(), pen.arc(dot.x, dot.y, size, 0, 2 * Math.PI));
  const colours = {};
  pen.strokeStyle = colour("muted");
  for (const dot of dots.toReversed()) {
    // the worst on top
    pen.fillStyle = colours[dot.risk] ??= colour(dot.risk) || "transparent";
    if (radius > 3) {
      circle(dot, radius);
      pen.fill();
      pen.stroke();
    } else {
      pen.fillRect(dot.x - radius, dot.y - radius, 2 * radius, 2 * radius); // far quicker, for thousands
    }
  }
  if (dots.length <= MOST_LABELS) drawLabels(pen, radius);
  for (const dot of dots.filter(({ id }) => id === shown.chosen)) {
    Object.assign(pen, { strokeStyle: colour("accent"), lineWidth: 2 });
    circle(dot, radius + 3.5);
    pen.stroke();
  }
}

/** Worst first, leaving out any that would cover a dot or another label. */
function drawLabels(pen, radius) {
  const taken = dots.map(({ x, y }) => ({ left: x - radius, right: x + radius, y }));
  const isFree = (box) =>
    box.left > 0 &&
    box.right < canvas.clientWidth &&
    taken.every(
      (other) => box.right < other.left || box.left > other.right || Math.abs(box.y - other.y) > 11,
    );
  pen.fillStyle = colour("text");
  for (const { id, x, y } of dots) {
    const { width } = pen.measureText(id);
    const sides = [x + radius + 6, x - radius - 6 - width].map((left) => ({ left, right: left + width, y }));
    const box = sides.find(isFree);
    if (box) (taken.push(box), pen.fillText(id, box.left, y + 3.5));
  }
}

function nearest({ offsetX, offsetY }) {
  const distance = (dot) => Math.hypot(dot.x - offsetX, dot.y - offsetY);
  return dots.filter((dot) => distance(dot) < 20).sort((a, b) => distance(a) - distance(b))[0];
}

function zoomBy(factor) {
  zoom = Math.min(Math.max(zoom * factor, 1), 256);
  drawMap();
}

canvas.onmousemove = (event) => (canvas.title = nearest(event)?.id ?? "");
canvas.onclick = (event) => nearest(event) && shown.choose({ station: nearest(event).id }, { reveal: true });
byId("zoom-in").onclick = () => zoomBy(2);
byId("zoom-out").onclick = () => zoomBy(0.5);
new ResizeObserver(drawMap).observe(byId("map"));
