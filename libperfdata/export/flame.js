// Draws the flame graph on a canvas the size of its window, so that the cost of a redraw follows
// what is visible. Names reach the page only through textContent and fillText.

/**
 * What flame_html.c writes. The arrays of numbers are flat lists of records.
 * @typedef {object} Data
 * @property {boolean} differential
 * @property {boolean} isTime
 * @property {{name: string, hue: number, saturation: number}[]} kinds
 * @property {string[]} strings numbered from 1
 * @property {number[]} frames name, object, file, full name, line, kind
 * @property {View[]} views
 *
 * @typedef {object} View
 * @property {string} name
 * @property {number[]} topDown parent, frame, value and, if differential, base and evidence
 * @property {number[]} bottomUp likewise
 * @property {number[]} functions frame, self, total
 *
 * @typedef {{name: string, object: string, file: string, fullName: string,
 *   line: number, kind: number,
 *            colour: string, matches: boolean}} Frame
 * @typedef {{frame: Frame, value: number, base: number, evidence: number, left: number,
 *            depth: number, parent?: Box, children: Box[]}} Box
 */

const ROW = 18;
const NARROWEST = 0.25; // pixels
const TABLE_ROWS = 100;
const TOOLTIP_LETTERS = 600;
const MATCH_COLOUR = "hsl(322 90% 66%)";
const EVIDENCE = [
  ["improvement", "hsl(214 90% 66%)"],
  ["shrank", "hsl(214 75% 85%)"],
  ["no clear change", "hsl(0 0% 87%)"],
  ["grew", "hsl(4 85% 86%)"],
  ["regression", "hsl(4 95% 64%)"],
];

/** @param {string} id @returns {any} */
const byId = (id) => document.getElementById(id);

/** @type {Data} */
const data = JSON.parse(byId("data").textContent);
/** @type {HTMLCanvasElement} */
const canvas = byId("graph");
/** @type {HTMLElement} */
const scroller = byId("scroller");
/** @type {HTMLElement} */
const tooltip = byId("tooltip");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * @template T
 * @param {number[]} numbers @param {number} size @param {(record: number[]) => T} read
 */
function records(numbers, size, read) {
  return Array.from({ length: numbers.length / size }, (_, i) =>
    read(numbers.slice(i * size, (i + 1) * size)));
}

/** @param {string} tag @param {string} text */
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** The shade follows the name, so that neighbours differ and a function keeps its colour.
 * @param {number} kind @param {string} name */
function kindColour(kind, name) {
  let hash = 7;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  const { hue, saturation } = data.kinds[kind];
  return `hsl(${hue - 7 + (hash % 15)} ${saturation}% ${66 + (hash % 14)}%)`;
}

/** @type {Frame[]} */
const frames = records(data.frames, 6, (record) => {
  const [name, object, file, fullName] =
    record.slice(0, 4).map((number) => data.strings[number - 1] ?? "");
  const [line, kind] = record.slice(4);
  const colour = kindColour(kind, name);
  return { name, object, file, fullName, line, kind, colour, matches: false };
});

/** Links a tree and places siblings in the order of their names. @param {number[]} numbers */
function layOut(numbers) {
  /** @type {Box[]} */
  const boxes = [];
  records(numbers, data.differential ? 5 : 3, ([above, frame, value, base, evidence]) => {
    const parent = boxes[above];
    const depth = parent ? parent.depth + 1 : 0;
    const box =
      { frame: frames[frame], value, base, evidence, left: 0, depth, parent, children: [] };
    parent?.children.push(box);
    boxes.push(box);
  });
  for (const box of boxes) {
    box.children.sort((a, b) => (a.frame.name < b.frame.name ? -1 : 1));
    let left = box.left;
    for (const child of box.children) {
      child.left = left;
      left += child.value;
    }
  }
  return boxes[0];
}

let view = data.views[0];
let root = layOut(view.topDown);
let zoomed = root;
/** @type {"self" | "total"} */
let order = "self";
/** The boxes that are wide enough to see, by depth. @type {Box[][]} */
let visible = [];

/** @param {number} value */
function amount(value) {
  const units = data.isTime ? [" ns", " µs", " ms", " s"] : ["", " k", " M", " G", " T"];
  const step = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return Number((value / 1000 ** step).toPrecision(4)) + units[step];
}

/** @param {number} value */
function percent(value, whole = root.value) {
  return `${(whole ? (100 * value) / whole : 0).toFixed(2)}%`;
}

/** Visits the boxes under `start` for as long as `enter` returns true.
 * @param {Box} start @param {(box: Box) => boolean} enter */
function walk(start, enter) {
  const pending = [start];
  for (let box; (box = pending.pop()); )
    if (enter(box)) for (const child of box.children) pending.push(child);
}

/** A box's left edge and width in pixels. @param {Box} box */
function span(box) {
  if (box.depth <= zoomed.depth) return [0, scroller.clientWidth];
  const scale = scroller.clientWidth / zoomed.value;
  return [(box.left - zoomed.left) * scale, box.value * scale];
}

/** @param {Box} box @param {number} y @param {number} letter the width of one */
function drawBox(box, y, letter) {
  const [x, width] = span(box);
  const { name, matches, colour } = box.frame;
  pen.globalAlpha = box.depth < zoomed.depth ? 0.55 : 1;
  pen.fillStyle = data.differential ? EVIDENCE[box.evidence][1] : colour;
  if (matches) pen.fillStyle = MATCH_COLOUR;
  pen.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
  const room = Math.floor((width - 7) / letter);
  if (room < 3) return;
  pen.fillStyle = "#15171a";
  const text = name.length > room ? `…${name.slice(1 - room)}` : name;
  pen.fillText(text, x + 3, y + ROW - 5.5, width - 6);
}

function draw() {
  const { clientWidth, clientHeight, scrollTop } = scroller;
  canvas.width = clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  canvas.style.height = `${clientHeight}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11.5px ui-monospace, monospace";
  const letter = pen.measureText("m").width;
  for (let depth = Math.floor(scrollTop / ROW); depth * ROW < scrollTop + clientHeight; depth++)
    for (const box of visible[depth] ?? []) drawBox(box, depth * ROW - scrollTop, letter);
}

/** @param {Box} target */
function zoom(target) {
  zoomed = target;
  visible = [];
  for (let box = target.parent; box; box = box.parent) visible[box.depth] = [box];
  const least = (target.value * NARROWEST) / scroller.clientWidth;
  walk(target, (box) => box.value >= least && (visible[box.depth] ??= []).push(box) > 0);
  byId("extent").style.height = `${visible.length * ROW}px`;
  byId("reset").disabled = target === root;
  canvas.style.height = "0"; // so that it does not hold the old height
  draw();
}

/** @param {MouseEvent} event */
function boxAt(event) {
  return visible[Math.floor((event.offsetY + scroller.scrollTop) / ROW)]?.find((box) => {
    const [x, width] = span(box);
    return event.offsetX >= x && event.offsetX < x + width;
  });
}

/** @param {Box} box */
function describeCost({ value, base, evidence }) {
  if (!data.differential) return `${percent(value)} · ${amount(value)}`;
  const change = base ? (value < base ? "" : "+") + percent(value - base, base) : "new";
  return `${amount(base)} → ${amount(value)} (${change}) · ${EVIDENCE[evidence][0]}`;
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const box = boxAt(event);
  tooltip.hidden = !box;
  canvas.style.cursor = box ? "pointer" : "";
  if (!box) return;
  const { name, object, file, fullName, line, kind } = box.frame;
  tooltip.replaceChildren(
    element("div", name, "name"),
    element("div", describeCost(box)),
    element("div", file && line ? `${file}:${line}` : file, "faint"),
    element("div", object && `${object} (${data.kinds[kind].name})`, "faint"),
    element("div", fullName === name ? "" : fullName.slice(0, TOOLTIP_LETTERS), "faint"),
  );
  const below = event.clientY + 18;
  const fits = below + tooltip.offsetHeight < innerHeight;
  const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20);
  tooltip.style.left = `${Math.max(0, left)}px`;
  tooltip.style.top = `${fits ? below : event.clientY - tooltip.offsetHeight - 8}px`;
}

/** @param {{frame: Frame, self: number, total: number}} entry */
function tableRow({ frame, self, total }) {
  const row = element("tr", "");
  row.title = `${frame.fullName}\n${frame.object}`;
  row.append(
    ...[self, total].flatMap((cost) =>
      [element("td", amount(cost), "number faint"), element("td", percent(cost), "number")]),
    element("td", frame.name),
    element("td", frame.object.slice(frame.object.lastIndexOf("/") + 1), "object"),
  );
  row.onclick = () => {
    byId("search").value = `^${literal(frame.name)}$`;
    search();
  };
  return row;
}

function fillTable() {
  const rows = records(view.functions, 3, ([frame, self, total]) =>
    ({ frame: frames[frame], self, total }))
    .filter(({ frame }) => frame.matches || !byId("search").value)
    .sort((a, b) => b[order] - a[order]);
  byId("rows").replaceChildren(...rows.slice(0, TABLE_ROWS).map(tableRow));
  byId("functions").hidden = !view.functions.length;
  for (const key of ["self", "total"]) byId(`by-${key}`).setAttribute("aria-pressed", key === order);
}

/** @param {string} text */
function literal(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The text is looked for as it is; only if no name has it is it a regular expression.
 * @param {string} text */
function searchPattern(text) {
  const flags = text === text.toLowerCase() ? "i" : "";
  const plain = new RegExp(literal(text), flags);
  try {
    return frames.some(({ name, fullName }) => plain.test(name) || plain.test(fullName))
      ? plain : new RegExp(text, flags);
  } catch {
    return plain;
  }
}

function search() {
  const text = byId("search").value;
  const pattern = searchPattern(text);
  // A full name also has the types of its arguments, so it counts only if no shown name matches.
  const key = frames.some(({ name }) => pattern.test(name)) ? "name" : "fullName";
  for (const frame of frames)
    frame.matches = text !== "" && frame !== root.frame && pattern.test(frame[key]);
  let matched = 0;
  walk(root, (box) => {
    if (box.frame.matches) matched += box.value;
    return !box.frame.matches;
  });
  byId("matched").textContent = text && `${percent(matched)} highlighted`;
  fillTable();
  draw();
}

function showView() {
  view = data.views[byId("view").selectedIndex];
  root = layOut(byId("invert").checked ? view.bottomUp : view.topDown);
  scroller.scrollTop = 0;
  zoom(root);
  search();
}

function fillControls() {
  for (const { name, topDown } of data.views)
    byId("view").append(element("option", `${name} (${percent(topDown[2])})`));
  byId("view").hidden = data.views.length < 2;
  byId("invert-label").hidden = !view.bottomUp.length;
  const legend = data.differential
    ? EVIDENCE
    : data.kinds.map(({ name }, kind) => [name, kindColour(kind, "")])
      .filter((_, kind) => frames.some((frame) => frame.kind === kind));
  for (const [name, colour] of legend) {
    const swatch = element("i", "");
    swatch.style.background = colour;
    byId("legend").append(swatch, name);
  }
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  if (event.key === "Escape") {
    byId("search").value = "";
    zoom(root);
    search();
  } else if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
}

canvas.onmousemove = showTooltip;
canvas.onmouseleave = () => (tooltip.hidden = true);
canvas.onclick = (event) => {
  zoom(boxAt(event) ?? zoomed);
  showTooltip(event);
};
scroller.onscroll = draw;
byId("reset").onclick = () => zoom(root);
byId("search").oninput = search;
byId("view").onchange = byId("invert").onchange = showView;
for (const key of /** @type {const} */ (["self", "total"])) {
  byId(`by-${key}`).onclick = () => {
    order = key;
    fillTable();
  };
}
addEventListener("keydown", pressKey);
addEventListener("resize", () => zoom(zoomed));

fillControls();
showView();
