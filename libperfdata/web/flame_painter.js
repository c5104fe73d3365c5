// How a tile of a flame graph looks, and what its tooltip says.

import { lineage } from "./boxes.js";
import { BOX_INK, EVIDENCE, MATCH_COLOUR, changeColour, kindColour, schemeColour } from "./colours.js";
import { freshPen } from "./dom.js";
import { abridged, amount, counted, percent } from "./format.js";
import { tipLine } from "./tooltip.js";

/** @typedef {import("./flame_layout.js").Tile} Tile @typedef {import("./boxes.js").Graph} Graph */

export const FLAME_ROW = 18;
const TOOLTIP_LETTERS = 600;

/** @param {CanvasRenderingContext2D} pen */
function hatching(pen) {
  const cell = document.createElement("canvas");
  const cellPen = freshPen(cell, 6, 6);
  cellPen.fillStyle = schemeColour("shade");
  cellPen.fillRect(0, 0, 6, 6);
  cellPen.strokeStyle = schemeColour("hatch");
  cellPen.stroke(new Path2D("M0 6L6 0M-1 1L1 -1M5 7L7 5"));
  const pattern = /** @type {CanvasPattern} */ (pen.createPattern(cell, "repeat"));
  pattern.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
  return pattern;
}

/** Returns what paints one tile, with its top at `y`. @param {CanvasRenderingContext2D} pen @param {Graph} graph
 * @param {boolean} byChange a differential graph shows the size of each change, and not the evidence for it */
export function tilePainter(pen, graph, byChange) {
  const [ink, shade, hatch] = [schemeColour("ink"), schemeColour("shade"), hatching(pen)];
  pen.font = "11.5px ui-monospace, monospace";
  const letter = pen.measureText("m").width;
  return (/** @type {Tile} */ { role, box, value, x, width }, /** @type {number} */ y) => {
    const { name, kind, matches } = box.frame;
    const isLit = matches && (role === "box" || role === "caller");
    if (isLit) pen.fillStyle = MATCH_COLOUR;
    else if (role !== "box") pen.fillStyle = role === "omitted" ? hatch : shade;
    else if (byChange) pen.fillStyle = changeColour(box.base, value);
    else pen.fillStyle = graph.differential ? EVIDENCE[box.evidence].colour : kindColour(graph.kinds[kind], name);
    pen.fillRect(x, y, width > 3 ? width - 1 : width, FLAME_ROW - 1);
    if (role === "box" && box.inferred) {
      pen.fillStyle = BOX_INK;
      for (let dash = 0; dash < ((width - 1) * box.inferred) / box.value - 2; dash += 5)
        pen.fillRect(x + dash, y + FLAME_ROW - 2, 2, 1);
    }
    const room = Math.floor((width - 7) / letter);
    if (room < 3 || (role === "omitted" && room < 15)) return;
    const text = role === "omitted" ? "smaller boxes" : role === "folded" ? `⋯ ${value} more rows` : name;
    pen.fillStyle = isLit || role === "box" ? BOX_INK : ink;
    pen.fillText(fitted(text, room), x + 3, y + FLAME_ROW - 5.5, width - 6);
  };
}

/** Dark and light, so that it shows on a box and on the paper in either scheme.
 * @param {CanvasRenderingContext2D} pen @param {Tile} tile @param {number} y */
export function paintCursor(pen, { x, width }, y) {
  pen.lineWidth = 2;
  pen.strokeStyle = BOX_INK;
  pen.strokeRect(x + 1, y + 1, Math.max(width - 3, 0), FLAME_ROW - 3);
  pen.strokeStyle = schemeColour("accent");
  pen.strokeRect(x - 1, y - 1, Math.max(width + 1, 0), FLAME_ROW + 1);
}

/** What follows the last "::" or "." says the most, so a qualified name loses its start.
 * @param {string} name @param {number} room letters */
function fitted(name, room) {
  if (name.length <= room) return name;
  const start = Math.min(name.search(/[^:.]*$/), name.length - room + 1);
  return abridged(start && !name.includes(" ") ? `…${name.slice(start)}` : name, room);
}

/** @param {Tile} tile @param {Graph} graph */
export function describeTile({ role, box, value }, { differential, unit, kinds }) {
  const { name, object, file, fullName, line, kind } = box.frame;
  const whole = lineage(box)[0].value;
  /** @param {number} cost */
  const share = (cost) => `${percent(cost, whole)} · ${amount(cost, unit)}`;
  if (role === "folded") return [tipLine(`${value} more rows`, "name"), tipLine("Click to show them", "faint")];
  if (role === "omitted")
    return [
      tipLine("Boxes too small to draw", "name"),
      tipLine(share(value)),
      tipLine(`They are no part of the own cost of ${name}. Click to see them`, "faint"),
    ];
  const change = box.base ? (value < box.base ? "" : "+") + percent(value - box.base, box.base) : "new";
  const costs = differential
    ? [`${amount(box.base, unit)} → ${amount(value, unit)} (${change}) · ${EVIDENCE[box.evidence].name}`]
    : [`${share(value)} · ${counted(box.samples, "sample")}`, box.self ? `${share(box.self)} in its own code` : ""];
  return [
    tipLine(name, "name"),
    ...costs.map((text) => tipLine(text)),
    tipLine(
      box.inferred ? `${percent(box.inferred, box.value)} of it is inferred (dotted), and not recorded` : "",
      "faint",
    ),
    tipLine(file && line ? `${file}:${line}` : file, "faint"),
    tipLine(object && `${object} (${kinds[kind].name})`, "faint"),
    tipLine(fullName === name ? "" : abridged(fullName, TOOLTIP_LETTERS), "faint"),
  ];
}
