// The colours of what is drawn on a canvas, and their legend. Those of the scheme are in page.css.

import { make } from "./dom.js";

/** Boxes are light in both schemes, so their text is always dark. */
export const BOX_INK = "#15171a";
export const MATCH_COLOUR = "hsl(322 90% 66%)";

/** In the order of enum pd_flame_evidence. */
export const EVIDENCE = [
  { name: "improvement", colour: "hsl(214 90% 66%)" },
  { name: "shrank", colour: "hsl(214 75% 85%)" },
  { name: "no clear change", colour: "hsl(0 0% 87%)" },
  { name: "grew", colour: "hsl(4 85% 86%)" },
  { name: "regression", colour: "hsl(4 95% 64%)" },
];

/** Whatever the evidence. A doubling or a halving has the full colour. @param {number} base @param {number} head */
export function changeColour(base, head) {
  const strength = Math.min(1, Math.abs(Math.log2(head / base)) || 0);
  return `hsl(${head > base ? 4 : 214} ${Math.round(90 * Math.sqrt(strength))}% ${Math.round(87 - 22 * strength)}%)`;
}

export const CHANGES = [
  ["halved", 0.5],
  ["-20%", 0.8],
  ["the same", 1],
  ["+25%", 1.25],
  ["doubled", 2],
].map(([name, factor]) => ({ name: `${name}`, colour: changeColour(1, Number(factor)) }));

/** The shade follows the name, so that neighbours differ and a function keeps its colour.
 * @param {import("./boxes.js").Kind} kind */
export function kindColour({ hue, saturation }, name = "") {
  let hash = 7;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  return `hsl(${hue - 7 + (hash % 15)} ${saturation}% ${66 + (hash % 14)}%)`;
}

/** @param {string} name of a variable in the style sheet */
export function schemeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("i", { class: "swatch" });
  element.style.background = colour;
  return element;
}

/** @param {HTMLElement} legend @param {{name: string, colour: string}[]} entries */
export function fillLegend(legend, entries) {
  legend.replaceChildren(...entries.map(({ name, colour }) => make("span", {}, swatch(colour), name)));
}
