// The one colour scale for chances.

import { el, fill } from "./dom.js";

const EDGES = [5, 20, 40, 60, 80]; // percent

export function riskOf(chance) {
  return `risk-${chance == null ? "none" : EDGES.filter((edge) => Math.round(chance * 100) >= edge).length}`;
}

export function peak(values, worst = Math.max) {
  const known = values.filter((value) => value != null);
  return known.length ? worst(...known) : null;
}

export function strip(chances, describe) {
  const cell = (chance, i) => el("i", { className: riskOf(chance), title: describe(i) });
  return el("div", { className: "strip", ariaHidden: true }, chances.map(cell));
}

export function showScale() {
  const step = (edge) => el("span", {}, el("i", { className: riskOf(edge / 100) }), edge ? `${edge}%` : "0");
  fill("scale", [0, ...EDGES].map(step));
}
