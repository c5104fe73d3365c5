// The heat map. Time runs up each column and then on to the next, so what repeats makes a line.

import { address, chooser } from "./address.js";
import { fillLegend, schemeColour } from "./colours.js";
import { bindKeys, clamp, freshPen, keepDrawn, make } from "./dom.js";
import { SHAPE_KEYS, THREAD_KEYS, question, spanChanges } from "./filter.js";
import { amount, counted, seconds } from "./format.js";
import { RangeDrag, readWindow, roundStep, spanning, turnWheel } from "./ranges.js";
import { Asker } from "./server.js";
import { AXIS_HEIGHT, readColumns, timeLabel } from "./timeline_painter.js";
import { hideTooltip, showTooltip, tipLine } from "./tooltip.js";

/** @typedef {import("./filter.js").Span} Span @typedef {{start: number, step: number, columns: number}} Grid */

const CELLS = 50; // in a column
const MOST_HEAT_COLUMNS = 5000;
const MARGIN = 56;

/** @param {Span} span @returns {Grid} */
function gridFor([start, stop]) {
  let length = Math.round(1e9 * Number(address.get("column"))) || (stop - start < 5e9 ? 1e8 : 1e9);
  while ((stop - start) / length > (address.has("column") ? MOST_HEAT_COLUMNS : 1000)) length *= 10;
  const first = Math.floor(start / length) * length;
  return { start: first, step: Math.ceil(length / CELLS), columns: Math.ceil((stop - first) / length) };
}

/** @param {number} heat from 0 to 1 */
function heatColour(heat) {
  const [cold, hot] = [schemeColour("cold"), schemeColour("hot")];
  return heat < 0.5
    ? `color-mix(in srgb, ${schemeColour("warm")} ${200 * heat}%, ${cold})`
    : `color-mix(in srgb, ${hot} ${200 * heat - 100}%, ${schemeColour("warm")})`;
}

export class HeatMap {
  #canvas = make("canvas");
  #spoken = make("div", { class: "spoken", "aria-live": "polite" });
  /** @type {Grid} */
  #asked = { start: 0, step: 1, columns: 1 };
  #grid = this.#asked;
  /** @type {import("./timeline_painter.js").Columns | undefined} */
  #cells;
  #unit = "";
  #end = 0;
  /** @type {number | undefined} */
  #cursor;
  /** @type {Asker<{rows: import("./timeline_painter.js").Layers[]}>} */
  #asker = new Asker("columns", ({ rows }) => {
    this.#grid = this.#asked;
    this.#cells = readColumns(rows[0], this.#grid.start, this.#grid.step);
    this.#draw();
  });
  #drag = new RangeDrag(this.#canvas, {
    spanAt: (event) => this.#span(this.#cellAt(event)),
    anchorAt: (event) => this.#span(this.#cellAt(event)),
    click: (event) => address.go(spanChanges(this.#drag.span ? undefined : this.#span(this.#cellAt(event)))),
    draw: () => this.#draw(),
  });

  focused = make("div", { class: "heat", tabindex: "0", role: "application", "aria-label": "Heat map" }, this.#canvas);
  element = make("div", {}, this.focused, this.#spoken, this.#asker.notice);
  legend = make("span", { class: "legend" });
  controls = [
    chooser("Length of a column", "column", {
      "": "Columns to fit",
      0.01: "10 ms columns",
      0.1: "100 ms columns",
      "1.0": "1 s columns",
      "10.0": "10 s columns",
    }),
  ];

  constructor() {
    this.#canvas.onmousemove = (event) => this.#describe(this.#cellAt(event), event);
    this.#canvas.onmouseleave = this.focused.onblur = hideTooltip;
    this.#canvas.addEventListener(
      "wheel",
      (event) => turnWheel(event, this.#end, this.#span(this.#cellAt(event))[0], this.focused.clientWidth),
      { passive: false },
    );
    keepDrawn(this.focused, () => this.#draw());
    const steps = Object.entries({ ArrowUp: 1, ArrowDown: -1, ArrowLeft: -CELLS, ArrowRight: CELLS });
    bindKeys(
      this.focused,
      Object.fromEntries(
        steps.flatMap(([key, cells]) => [
          [key, () => this.#step(cells, false)],
          [`Shift+${key}`, () => this.#step(cells, true)],
        ]),
      ),
    );
  }

  /** @param {import("./tracks.js").Tracks} tracks */
  show({ end, unit }) {
    const { start, step, columns } = (this.#asked = gridFor(readWindow(end)));
    [this.#unit, this.#end] = [unit, end];
    this.#asker.ask(
      question({ row: "chosen", start: `${start}`, step: `${step}`, columns: `${columns * CELLS}` }, [
        ...SHAPE_KEYS,
        ...THREAD_KEYS,
        "search",
      ]),
    );
    this.#draw();
  }

  withdraw() {
    this.#asker.withdraw();
  }

  /** What zooming by the keys keeps in place. */
  get time() {
    return this.#cursor && this.#span(this.#cursor)[0];
  }

  /** @param {number} cell @returns {Span} */
  #span(cell) {
    return [this.#grid.start + cell * this.#grid.step, this.#grid.start + (cell + 1) * this.#grid.step];
  }

  /** @param {number} time */
  #cellOf(time) {
    return clamp(Math.floor((time - this.#grid.start) / this.#grid.step), 0, this.#grid.columns * CELLS - 1);
  }

  get #size() {
    const { clientWidth, clientHeight } = this.focused;
    return [(clientWidth - MARGIN - 12) / this.#grid.columns, (clientHeight - AXIS_HEIGHT) / CELLS];
  }

  /** Left, top, width and height, in whole pixels. @param {number} cell @returns {[number, number, number, number]} */
  #place(cell) {
    const [[width, height], column, row] = [this.#size, Math.floor(cell / CELLS), CELLS - 1 - (cell % CELLS)];
    const [left, top] = [Math.round(column * width), Math.round(row * height)];
    return [
      MARGIN + left,
      AXIS_HEIGHT + top,
      Math.round((column + 1) * width) - left || 1,
      Math.round((row + 1) * height) - top,
    ];
  }

  /** @param {MouseEvent} event */
  #cellAt({ clientX, clientY }) {
    const [{ left, top }, [width, height]] = [this.#canvas.getBoundingClientRect(), this.#size];
    const row = clamp(Math.floor((clientY - top - AXIS_HEIGHT) / height), 0, CELLS - 1);
    return clamp(Math.floor((clientX - left - MARGIN) / width), 0, this.#grid.columns - 1) * CELLS + CELLS - 1 - row;
  }

  /** During a search it shows the cost of what matches. */
  get #costs() {
    return (address.get("search") ? this.#cells?.matched : this.#cells?.costs) ?? [];
  }

  #draw() {
    const pen = freshPen(this.#canvas, this.focused.clientWidth, this.focused.clientHeight);
    const [costs, [from, to]] = [this.#costs, this.#drag.span ?? [0, Infinity]];
    const peak = costs.reduce((most, cost) => Math.max(most, cost), 0);
    const colours = Array.from({ length: 33 }, (_, shade) => heatColour(shade / 32));
    for (let cell = 0; this.#cells && cell < this.#grid.columns * CELLS && this.#span(cell)[0] < this.#end; cell++) {
      pen.globalAlpha = this.#span(cell)[1] > from && this.#span(cell)[0] < to ? 1 : 0.3;
      pen.fillStyle = colours[costs[cell] ? Math.ceil((32 * costs[cell]) / peak) : 0];
      pen.fillRect(...this.#place(cell));
    }
    pen.globalAlpha = 1;
    pen.strokeStyle = schemeColour("ink");
    if (this.#cursor !== undefined) pen.strokeRect(...this.#place(this.#cursor));
    if (this.#cells) this.#drawAxes(pen);
    const part = address.get("search") ? ", under the matches" : "";
    const subject = `in a cell of ${amount(this.#grid.step, "nanoseconds")}${part}`;
    fillLegend(this.legend, [
      { name: "nothing", colour: colours[0] },
      { name: `${amount(peak, this.#unit)} ${subject}`, colour: colours[32] },
    ]);
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawAxes(pen) {
    const { step, columns } = this.#grid;
    pen.font = "11px system-ui, sans-serif";
    pen.fillStyle = schemeColour("faint");
    for (let column = 0; column < columns; column += roundStep(70 / this.#size[0]))
      pen.fillText(
        timeLabel(this.#span(column * CELLS)[0], step * CELLS),
        this.#place(column * CELLS)[0],
        AXIS_HEIGHT - 5,
      );
    pen.textAlign = "right";
    for (let cell = 0; cell < CELLS; cell += 10)
      pen.fillText(
        cell ? `+${amount(cell * step, "nanoseconds")}` : "+0",
        MARGIN - 4,
        this.#place(cell)[1] + this.#size[1] - 1,
      );
  }

  /** @param {number} cell @param {{clientX: number, clientY: number}} point */
  #describe(cell, point) {
    const [from, to] = this.#span(cell).map(seconds);
    const lines = [
      `${from} s to ${to} s`,
      `${counted(this.#cells?.samples[cell] ?? 0, "sample")} · ${amount(this.#cells?.costs[cell] ?? 0, this.#unit)}`,
      address.get("search") && `${amount(this.#costs[cell] ?? 0, this.#unit)} under the matches`,
    ];
    this.#spoken.textContent = lines.join(", ");
    showTooltip(
      point,
      lines.map((text, i) => tipLine(text, i ? "" : "name")),
    );
  }

  /** @param {number} cells @param {boolean} selects */
  #step(cells, selects) {
    const edges = selects ? this.#drag.span?.map((time, i) => this.#cellOf(time - i)) : undefined;
    const at = edges?.indexOf(this.#cursor ?? -1) ?? -1;
    const moved = at >= 0 ? at : Number(cells > 0);
    const before = edges?.[moved] ?? this.#cursor ?? 0;
    const cell = (this.#cursor = clamp(before + cells, 0, this.#grid.columns * CELLS - 1));
    if (selects)
      address.go(spanChanges(spanning(this.#span(edges?.[1 - moved] ?? before), this.#span(cell))), "select");
    this.#draw();
    const [{ left, top }, [x, y]] = [this.#canvas.getBoundingClientRect(), this.#place(cell)];
    this.#describe(cell, { clientX: left + x, clientY: top + y });
  }
}
