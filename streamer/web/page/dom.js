// Making elements. Strings only ever become text nodes, so no name can turn into markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export function el(tag, { vars = {}, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const [name, value] of Object.entries(vars)) element.style.setProperty(`--${name}`, value);
  element.append(...present(children));
  return element;
}

/** Replaces an element's children, if they differ. A refresh keeps the keyboard's place and loses no click. */
export function fill(id, ...children) {
  const parent = byId(id);
  const next = parent.cloneNode();
  next.append(...present(children));
  if (next.isEqualNode(parent)) return;
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  parent.replaceChildren(...next.childNodes);
  buttons()[focused]?.focus({ preventScroll: true });
}

export const note = (text) => el("p", { className: "note" }, text);

export const toggle = (pressed, onclick, ...label) => el("button", { ariaPressed: pressed, onclick }, label);

export function table(headings, ...bodies) {
  const row = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el(tag, {}, cell)),
    );
  const body = (rows) =>
    el(
      "tbody",
      {},
      rows.map((cells) => row("td", cells)),
    );
  return el("table", {}, el("thead", {}, row("th", headings)), bodies.map(body));
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const font = (px) => `${px}px ${getComputedStyle(document.body).fontFamily}`;
