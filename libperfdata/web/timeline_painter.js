// How the timeline looks: its axis, the cost and the states of a row, and what is laid over the rows.

import { BOX_INK, MATCH_COLOUR, schemeColour } from "./colours.js";
import { abridged, amount } from "./format.js";
import { roundStep } from "./ranges.js";

/**
 * @typedef {object} Layers a sum for each column; a layer without any is empty
 * @property {number[][]} kinds the cost of each kind of code
 * @property {number[]} samples
 * @property {number[]} matched
 * @property {number[]} blocked nanoseconds
 * @property {number[]} runnable
 * @property {number[]} wakeups
 * @property {number[]} marks
 * @property {number[]} spans nanoseconds, of those that are too short for a bar
 * @property {{time: number, length: number, name: string}[]} [bars] the other spans
 * @property {number[]} [path] the track that has most of the critical path, or -1
 * @property {number[]} [arrows] time, the waker's track
 *
 * @typedef {Layers & {start: number, step: number, costs: number[], peak: number}} Columns
 * @typedef {import("./filter.js").Span} Span
 */

export const AXIS_HEIGHT = 18;
export const SPAN_HEIGHT = 13;
const LETTER_WIDTH = 6.2;
const STRIP_HEIGHT = 5;
const MARK_HEIGHT = 4;
const PIXELS_BETWEEN_TICKS = 80;

/** Wake-ups are left out until they are few enough to tell apart.
 * @param {Layers} layers @param {number} start @param {number} step @returns {Columns} */
export function readColumns(layers, start, step) {
  const length = Math.max(...layers.kinds.map((kind) => kind.length));
  const costs = Array.from({ length }, (_, i) => layers.kinds.reduce((sum, kind) => sum + (kind[i] ?? 0), 0));
  const crowded = layers.wakeups.filter((count, i) => count + layers.wakeups[i + 1] > 1).length;
  const wakeups = crowded > layers.wakeups.length / 16 ? [] : layers.wakeups;
  return { ...layers, wakeups, start, step, costs, peak: costs.reduce((most, cost) => Math.max(most, cost), 0) };
}

/** Darker than a box, since it has no text on it. @param {import("./boxes.js").Kind} kind */
export function graphColour({ name, hue, saturation }) {
  return name === "blocked" || name === "runnable" ? schemeColour(name) : `hsl(${hue} ${saturation}% 60%)`;
}

/** With the digits that tell times this far apart from each other. @param {number} time @param {number} step */
export function timeLabel(time, step) {
  return `${(time / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(step))))} s`;
}

export class TimelinePainter {
  #pen;
  #width;
  #start;
  #scale;

  /** @param {CanvasRenderingContext2D} pen @param {number} width @param {Span} span */
  constructor(pen, width, [start, stop]) {
    this.#pen = pen;
    this.#width = width;
    this.#start = start;
    this.#scale = width / (stop - start);
    pen.font = "11px system-ui, sans-serif";
  }

  /** @param {number} time */
  #x(time) {
    return Math.max(-9, Math.min(this.#width + 9, Math.round((time - this.#start) * this.#scale)));
  }

  /** @param {string} colour a variable of the style sheet @param {number} y @param {number} height */
  band(colour, y, height, left = 0, right = this.#width) {
    this.#pen.fillStyle = schemeColour(colour);
    this.#pen.fillRect(left, y, right - left, height);
  }

  /** @param {number} height of the lines that go with its ticks */
  axis(height) {
    const step = roundStep(PIXELS_BETWEEN_TICKS / this.#scale);
    for (let time = Math.ceil(this.#start / step) * step; this.#x(time) < this.#width; time += step) {
      this.band("grid", 0, height, this.#x(time), this.#x(time) + 1);
      this.#pen.fillStyle = schemeColour("faint");
      this.#pen.fillText(timeLabel(time, step), this.#x(time) + 4, AXIS_HEIGHT - 5);
    }
  }

  /** A bar for each column, from `low(i)` to `high(i)` pixels above `bottom`.
   * @param {Columns} columns @param {number[]} layer @param {string} colour @param {number} bottom
   * @param {(i: number) => number} high @param {(i: number) => number} low */
  #bars({ start, step }, layer, colour, bottom, high, low = () => 0) {
    this.#pen.fillStyle = colour;
    layer.forEach((value, i) => {
      const left = this.#x(start + i * step);
      if (value)
        this.#pen.fillRect(left, bottom - high(i), this.#x(start + (i + 1) * step) - left || 1, high(i) - low(i));
    });
  }

  /** No cost is too small to see. @param {Columns} columns @param {string[]} colours of the kinds
   * @param {number} top @param {number} height @param {number} full the cost that fills it */
  graph(columns, colours, top, height, full) {
    const { kinds, costs, matched } = columns;
    const scales = costs.map((cost) => Math.max(1.5, height * Math.min(1, cost / full)) / cost);
    const below = costs.map(() => 0);
    kinds.forEach((layer, kind) => {
      this.#bars(
        columns,
        layer,
        colours[kind],
        top + height,
        (i) => (below[i] + layer[i]) * scales[i],
        (i) => below[i] * scales[i],
      );
      layer.forEach((cost, i) => (below[i] += cost));
    });
    this.#bars(columns, matched, MATCH_COLOUR, top + height, (i) => Math.max(1.5, matched[i] * scales[i]));
  }

  /** A row of one thread. Crowded markers are a thin line. A short wait for a processor is drawn larger than it
   * is, so that it can be found.
   * @param {Columns} columns @param {import("./tracks.js").Track} track @param {number} top @param {number} height */
  states(columns, { first, last, hasStates }, top, height) {
    const { blocked, runnable, wakeups, marks, step } = columns;
    const bottom = top + height;
    this.#bars(
      columns,
      marks,
      schemeColour("mark"),
      top - 2,
      () => 0,
      (i) => (marks[i] > 1 ? -1 : -MARK_HEIGHT),
    );
    if (!hasStates) return;
    this.band(
      "running",
      bottom - STRIP_HEIGHT,
      STRIP_HEIGHT,
      this.#x(first),
      Math.max(this.#x(last), this.#x(first) + 1),
    );
    this.#bars(columns, blocked, schemeColour("blocked"), bottom, (i) => (STRIP_HEIGHT * blocked[i]) / step);
    this.#bars(
      columns,
      runnable,
      schemeColour("runnable"),
      bottom,
      () => STRIP_HEIGHT,
      (i) => STRIP_HEIGHT * (1 - Math.sqrt(runnable[i] / step)),
    );
    this.#bars(columns, wakeups, schemeColour("wakeup"), bottom, () => STRIP_HEIGHT + 2);
  }

  /** It is at least a pixel wide. @param {Span} span @param {string} colour @param {number} y @param {number} height */
  bar([from, to], colour, y, height) {
    this.band(colour, y, height, this.#x(from), Math.max(this.#x(to), this.#x(from) + 1));
  }

  /** With as much of its text as fits. A short command first loses its program.
   * @param {Span} span @param {string} colour a light one @param {string} text @param {number} y @param {number} height */
  box([from, to], colour, text, y, height) {
    const [left, right] = [Math.max(this.#x(from), 0), Math.min(this.#x(to), this.#width)];
    const letters = Math.floor((right - left - 6) / LETTER_WIDTH);
    this.#pen.fillStyle = colour;
    this.#pen.fillRect(left, y, right - left > 3 ? right - left - 1 : right - left || 1, height);
    this.#pen.fillStyle = BOX_INK;
    if (letters > 2)
      this.#pen.fillText(
        abridged(text.length > letters ? text.replace(/^\S+ \.\.\. /, "") : text, letters),
        left + 3,
        y + height / 2 + 4,
        right - left - 6,
      );
  }

  /** On the side of the span that has more room. @param {Span} span @param {string} text @param {number} y */
  textBeside([from, to], text, y) {
    const [before, after] = [this.#x(from), this.#width - this.#x(to)];
    const isAfter = after >= Math.min(before, (text.length + 2) * LETTER_WIDTH);
    const letters = Math.floor((isAfter ? after : before) / LETTER_WIDTH) - 2;
    if (letters < 8 || before > this.#width || after > this.#width) return;
    this.#pen.fillStyle = schemeColour("faint");
    this.#pen.textAlign = isAfter ? "left" : "right";
    this.#pen.fillText(abridged(text, letters), isAfter ? this.#x(to) + 5 : before - 5, y + 4);
    this.#pen.textAlign = "left";
  }

  /** An inner span lies on the outer. @param {Columns} columns @param {number} top */
  spans(columns, top) {
    const { spans, bars = [], step } = columns;
    const [colour, height] = [schemeColour("span"), SPAN_HEIGHT - 1];
    for (const { time, length, name } of bars) {
      this.box([time, time + length], colour, `${name} ${amount(length, "nanoseconds")}`, top, height);
      this.bar([time, time], "head", top, height);
    }
    this.#bars(columns, spans, schemeColour("head"), top + height, (i) =>
      Math.max(1, 4 * Math.min(1, spans[i] / step)),
    );
  }

  /** Veils what lies outside, and draws a line around the rest. @param {Span} span @param {number} height */
  frame([from, to], height) {
    this.band("veil", 0, height, 0, this.#x(from));
    this.band("veil", 0, height, this.#x(to), this.#width);
    this.#pen.strokeStyle = schemeColour("ink");
    this.#pen.strokeRect(this.#x(from) + 0.5, 0.5, Math.max(this.#x(to) - this.#x(from) - 1, 2), height - 1);
  }

  /** The height that is left for a row's graph. @param {number} height @param {boolean} hasStates */
  static roomAboveStates(height, hasStates) {
    return hasStates ? height - STRIP_HEIGHT - 2 : height;
  }

  /** From a waker to whom it woke. @param {number} time @param {number} from @param {number} to */
  arrow(time, from, to) {
    const [x, back] = [this.#x(time) + 0.5, 5 * Math.sign(from - to)];
    this.#pen.fillStyle = this.#pen.strokeStyle = schemeColour("wakeup");
    this.#pen.stroke(new Path2D(`M${x} ${from}V${to}`));
    this.#pen.fill(new Path2D(`M${x} ${to}l-3 ${back}h6zM${x - 2} ${from - 2}h4v4h-4z`));
  }

  /** @param {number} time @param {string} colour @param {number} height */
  line(time, colour, height) {
    this.band(colour, 0, height, this.#x(time), this.#x(time) + 1);
  }

  /** Veils what lies outside. @param {Span} span @param {number} height */
  selection([from, to], height) {
    this.band("veil", AXIS_HEIGHT, height, 0, this.#x(from));
    this.band("veil", AXIS_HEIGHT, height, this.#x(to), this.#width);
    for (const time of [from, to]) this.line(time, "accent", height);
    if (to < Infinity) this.caption([from, to], amount(to - from, "nanoseconds"), "accent", AXIS_HEIGHT);
  }

  /** @param {Span} span @param {string} text @param {string} colour @param {number} y */
  caption([from, to], text, colour, y) {
    const [left, right, width] = [this.#x(from), this.#x(to), this.#pen.measureText(text).width + 8];
    const middle = Math.max(width / 2, Math.min(this.#width - width / 2, (left + right) / 2));
    if (right < 0 || left > this.#width) return;
    this.band(colour, y + AXIS_HEIGHT - 3, 3, left, right);
    this.band(colour, y + 1, AXIS_HEIGHT - 1, middle - width / 2, middle + width / 2);
    this.#pen.fillStyle = schemeColour("paper");
    this.#pen.fillText(text, middle - width / 2 + 4, y + AXIS_HEIGHT - 5);
  }
}
