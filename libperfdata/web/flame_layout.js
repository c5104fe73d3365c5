// Where the boxes of a flame graph go, for one focus and one width.

import { lineage, omittedCost } from "./boxes.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 *
 * @typedef {object} Tile
 * @property {"box" | "caller" | "folded" | "omitted"} role A caller lies on the way to the focus.
 *   "folded" stands for several of those, and "omitted" for the children of `box` that are not drawn.
 * @property {Box} box
 * @property {number} value for "folded", how many callers
 * @property {number} row
 * @property {number} x
 * @property {number} width
 */

const NARROWEST = 1; // pixels
const NEAREST_CALLERS = 2;

/** The root and the nearest callers, so that the focus is always on the screen.
 * @param {Box} focus @param {number} width @param {boolean} unfolds all callers */
function callerRows(focus, width, unfolds) {
  /** @type {Tile[]} */
  const tiles = lineage(focus)
    .slice(0, -1)
    .map((box) => ({ role: "caller", box, value: box.value, row: 0, x: 0, width }));
  const far = tiles.length - 1 - NEAREST_CALLERS;
  if (far > 1 && !unfolds) tiles.splice(1, far, { ...tiles[far], role: "folded", value: far });
  return tiles.map((tile, row) => [{ ...tile, row }]);
}

/** Each row runs from left to right. Siblings go by name, then what is omitted, and then the gap that
 * is their parent's own cost.
 * @param {Box} focus @param {number} width @param {boolean} unfolds
 * @param {number} [skipped] so many of the focus's costliest children are left out, and the others fill the width */
export function layOut(focus, width, unfolds, skipped) {
  const rows = callerRows(focus, width, unfolds);
  const smaller = focus.children.slice(skipped).reduce((sum, { value }) => sum + value, omittedCost(focus));
  const scale = width / ((skipped === undefined ? focus.value : smaller) || 1);
  /** @type {Tile[]} */
  let tiles = [{ role: "box", box: focus, value: focus.value, row: rows.length, x: 0, width }];
  if (skipped !== undefined) {
    rows.push([{ ...tiles[0], role: "caller" }]);
    tiles = childTiles(tiles[0], scale, skipped);
  }
  while (tiles.length) {
    rows.push(tiles);
    tiles = tiles.flatMap((tile) => (tile.role === "box" ? childTiles(tile, scale) : []));
  }
  return rows;
}

/** @param {Tile} parent @param {number} scale */
function childTiles({ box, row, x }, scale, skipped = 0) {
  /** @type {Tile[]} */
  const tiles = [];
  /** @param {Tile["role"]} role @param {Box} of @param {number} value */
  const add = (role, of, value) => {
    tiles.push({ role, box: of, value, row: row + 1, x, width: value * scale });
    x += value * scale;
  };
  const children = box.children.slice(skipped);
  const wide = children.filter((child) => child.value * scale >= NARROWEST);
  const omitted = children.slice(wide.length).reduce((sum, child) => sum + child.value, omittedCost(box));
  for (const child of wide.sort((a, b) => (a.frame.name < b.frame.name ? -1 : 1))) add("box", child, child.value);
  if (omitted * scale >= NARROWEST) add("omitted", box, omitted);
  return tiles;
}
