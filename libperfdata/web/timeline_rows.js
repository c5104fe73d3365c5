// The rows of the timeline: their labels, their columns and their picture. Only those on the screen are
// asked for and drawn, so their number does not matter.

import { address } from "./address.js";
import { fillLegend, schemeColour } from "./colours.js";
import { button, freshPen, make } from "./dom.js";
import { SHAPE_KEYS, THREAD_KEYS, question, readSpan } from "./filter.js";
import { counted, percent } from "./format.js";
import { readWindow } from "./ranges.js";
import { Asker } from "./server.js";
import { AXIS_HEIGHT, TimelinePainter, graphColour, readColumns } from "./timeline_painter.js";
import { chosenTest, toggleProcess } from "./tracks.js";

/**
 * @typedef {import("./tracks.js").Row} Row
 * @typedef {import("./timeline_painter.js").Columns} Columns
 * @typedef {{span?: import("./filter.js").Span, row?: Row, time?: number}} Marked what the user points at
 */

const TRACK_HEIGHT = 26;
const HEAD_HEIGHT = AXIS_HEIGHT + 36;
const COLUMN_PIXELS = 2;
/** Rows are asked for in blocks, so that a short scroll needs no new answer. */
const BLOCK_ROWS = 16;

/** The columns of some rows. Until new ones come, the old ones are drawn at the new scale. */
class ColumnStore {
  /** @type {Map<string, Columns>} */
  byRow = new Map();
  #asked = { rows: [""], start: 0, step: 0 };
  asker;

  /** @param {() => void} draw */
  constructor(draw) {
    this.asker = new Asker("columns", (/** @type {{rows: import("./timeline_painter.js").Layers[]}} */ answer) => {
      const { rows, start, step } = this.#asked;
      this.byRow = new Map(answer.rows.map((layers, i) => [rows[i], readColumns(layers, start, step)]));
      draw();
    });
  }

  /** @param {string[]} rows @param {import("./filter.js").Span} span @param {number} width @param {string[]} keys */
  ask(rows, [start, stop], width, keys) {
    const step = Math.ceil(((stop - start) * COLUMN_PIXELS) / width);
    const columns = Math.ceil((stop - start) / step);
    this.#asked = { rows, start, step };
    this.asker.ask(
      question({ row: rows, start: `${start}`, step: `${step}`, columns: `${columns}`, spread: true }, keys),
    );
  }
}

export class TimelineRows {
  #labels = make("div", { class: "labels" });
  #headLabel = make("div", { class: "head" });
  #extent;
  #whole;
  #each;
  #kinds;
  /** @type {import("./tracks.js").Tracks | undefined} */
  #tracks;
  /** @type {Row[]} */
  list = [];

  canvas = make("canvas");
  element = make("div", { class: "tracks", tabindex: "0", role: "application", "aria-label": "Timeline" });
  legend = make("span", { class: "legend" });

  /** @param {import("./boxes.js").Kind[]} kinds @param {() => void} draw when columns have come */
  constructor(kinds, draw) {
    this.#kinds = kinds;
    this.#whole = new ColumnStore(draw);
    this.#each = new ColumnStore(draw);
    this.#extent = this.element.appendChild(
      make("div", {}, make("div", { class: "screen" }, this.#labels, this.#headLabel, this.canvas)),
    );
    this.notices = [this.#whole.asker.notice, this.#each.asker.notice];
  }

  /** @param {import("./tracks.js").Tracks} tracks */
  arrange(tracks) {
    if (tracks !== this.#tracks) for (const store of [this.#whole, this.#each]) store.byRow.clear();
    this.#tracks = tracks;
    this.list = tracks.rows();
    this.#extent.style.height = `${HEAD_HEIGHT + Math.max(this.list.length, 1) * TRACK_HEIGHT}px`;
    this.#headLabel.textContent = `All ${counted(tracks.byNumber.size, "thread")}`;
  }

  get width() {
    return this.element.clientWidth - this.#labels.offsetWidth;
  }

  /** On the canvas. @param {number} place */
  top(place) {
    return HEAD_HEIGHT + place * TRACK_HEIGHT - this.element.scrollTop;
  }

  /** @param {number} clientY @returns {Row | undefined} */
  at(clientY) {
    const y = clientY - this.canvas.getBoundingClientRect().top;
    return y < HEAD_HEIGHT ? undefined : this.list[Math.floor((y - this.top(0)) / TRACK_HEIGHT)];
  }

  /** @param {number} place */
  reveal(place) {
    const [top, { clientHeight }] = [this.top(place), this.element];
    this.element.scrollTop += Math.min(0, top - HEAD_HEIGHT) + Math.max(0, top + TRACK_HEIGHT - clientHeight);
  }

  /** The places of the first row on the screen, and of the one after the last. */
  #visible() {
    const { scrollTop, clientHeight } = this.element;
    const end = Math.ceil((scrollTop + clientHeight - HEAD_HEIGHT) / TRACK_HEIGHT);
    return [Math.floor(scrollTop / TRACK_HEIGHT), Math.min(end, this.list.length)];
  }

  ask() {
    if (!this.#tracks || this.width <= 0) return;
    const [first, end] = this.#visible().map((place, i) => (Math.floor(place / BLOCK_ROWS) + i) * BLOCK_ROWS);
    const [span, keys] = [readWindow(this.#tracks.end), [...SHAPE_KEYS, "search"]];
    this.#whole.ask(THREAD_KEYS.some(address.has) ? ["all", "chosen"] : ["all"], span, this.width, [
      ...keys,
      ...THREAD_KEYS,
    ]);
    this.#each.ask(
      this.list.slice(first, end).map(({ id }) => id),
      span,
      this.width,
      keys,
    );
  }

  withdraw() {
    for (const { asker } of [this.#whole, this.#each]) asker.withdraw();
  }

  /** @param {Row} row @param {boolean} isChosen */
  #label(row, isChosen) {
    const { stands, name, tracks, cost, isOpen } = row;
    const id = stands === "thread" ? tracks[0].tid : tracks[0].pid;
    const toggle =
      stands === "process"
        ? button(isOpen ? "▾" : "▸", () => toggleProcess(row), {
            tabindex: "-1",
            "aria-label": isOpen ? "Close" : "Open",
          })
        : make("i");
    const label = make(
      "div",
      { class: `${stands}${isChosen ? " chosen" : ""}` },
      toggle,
      make("span", { class: "name" }, name),
      make("span", { class: "faint" }, `${id}`),
      make("span", { class: "cost" }, percent(cost, this.#tracks?.cost ?? 0)),
    );
    label.title =
      stands === "thread"
        ? `Thread ${id}: ${name}`
        : `Process ${id}: ${name}, with ${counted(tracks.length, "thread")}`;
    return label;
  }

  /** @param {Row | undefined} current */
  fillLabels(current) {
    const [[first, end], isChosen] = [this.#visible(), chosenTest()];
    this.#labels.style.marginTop = `${this.top(first)}px`;
    this.#labels.replaceChildren(
      ...this.list.slice(first, end).map((row) => {
        const label = this.#label(row, row.tracks.every(isChosen));
        label.classList.toggle("current", row === current);
        return label;
      }),
      this.list.length ? "" : make("div", { class: "faint" }, "No thread has this name or id"),
    );
  }

  /** @param {Marked} marked */
  draw({ span, row, time }) {
    const [width, height] = [this.width, this.element.clientHeight];
    if (!this.#tracks || width <= 0) return;
    const painter = new TimelinePainter(freshPen(this.canvas, width, height), width, readWindow(this.#tracks.end));
    this.#drawRows(painter, this.#tracks.isTime);
    if (row) this.#drawArrows(painter, row);
    this.#drawHead(painter);
    painter.axis(height);
    if (span) painter.selection(span, height);
    for (const side of address.get("tab") === "compare" ? ["base", "head"] : []) {
      const compared = readSpan(`${side}-`);
      if (compared) painter.caption(compared, side, side, AXIS_HEIGHT);
    }
    if (time !== undefined) painter.line(time, "faint", height);
    this.#fillLegend();
  }

  /** A thread that always runs fills its row. Other costs are scaled to the busiest thread in sight.
   * @param {TimelinePainter} painter @param {boolean} isTime */
  #drawRows(painter, isTime) {
    const [[first, end], isChosen] = [this.#visible(), chosenTest()];
    const peak = Math.max(...[...this.#each.byRow].map(([id, columns]) => (id.startsWith("t") ? columns.peak : 0)));
    this.list.slice(first, end).forEach(({ id, stands, tracks }, i) => {
      const [top, columns, height] = [this.top(first + i), this.#each.byRow.get(id), TRACK_HEIGHT - 4];
      if (tracks.every(isChosen)) painter.band("chosen", top, TRACK_HEIGHT);
      painter.band(stands === "thread" ? "grid" : "rule", top, 1);
      if (!columns) return;
      const full = Math.max(isTime ? columns.step : peak, stands === "process" ? columns.peak : 0);
      const room = TimelinePainter.roomAboveStates(height, stands !== "process" && tracks[0].hasStates);
      painter.graph(columns, this.#kinds.map(graphColour), top + 3, room, full);
      if (stands !== "process") painter.states(columns, tracks[0], top + 3, height);
    });
  }

  /** @param {TimelinePainter} painter @param {Row} row */
  #drawArrows(painter, row) {
    const arrows = this.#each.byRow.get(row.id)?.arrows ?? [];
    /** @type {Map<number, number>} A thread in a closed process has that row. */
    const places = new Map();
    if (arrows.length)
      this.list.forEach(({ tracks }, place) => tracks.forEach(({ number }) => places.set(number, place)));
    for (let i = 0; i < arrows.length; i += 2) {
      const [from, to] = [places.get(arrows[i + 1]), this.list.indexOf(row)];
      if (from !== undefined && from !== to)
        painter.arrow(arrows[i], this.top(from + 0.5), this.top(to + (from < to ? 0.7 : 0.95)));
    }
  }

  /** @param {TimelinePainter} painter */
  #drawHead(painter) {
    const [all, chosen] = ["all", "chosen"].map((id) => this.#whole.byRow.get(id));
    const [top, height] = [AXIS_HEIGHT + 2, HEAD_HEIGHT - AXIS_HEIGHT - 3];
    painter.band("paper", 0, HEAD_HEIGHT);
    painter.band("edge", HEAD_HEIGHT - 1, 1);
    if (all && chosen)
      painter.graph(
        { ...all, matched: [] },
        this.#kinds.map(() => schemeColour("hatch")),
        top,
        height,
        all.peak,
      );
    if (all) painter.graph(chosen ?? all, this.#kinds.map(graphColour), top, height, all.peak);
  }

  #fillLegend() {
    const shown = [...this.#each.byRow.values()];
    /** @param {"blocked" | "runnable" | "wakeups" | "marks"} layer */
    const has = (layer) => shown.some((columns) => columns[layer].length);
    const states = {
      running: has("blocked") || has("runnable"),
      runnable: has("runnable"),
      blocked: has("blocked"),
      wakeup: has("wakeups"),
      mark: has("marks"),
    };
    const names = new Map([
      ["wakeup", "wake-up"],
      ["mark", "marker"],
    ]);
    const kinds = this.#kinds.filter(
      ({ name }, kind) => !(name in states) && this.#whole.byRow.get("all")?.kinds[kind].length,
    );
    fillLegend(this.legend, [
      ...kinds.map((kind) => ({ name: kind.name, colour: graphColour(kind) })),
      ...Object.entries(states)
        .filter(([, isShown]) => isShown)
        .map(([key]) => ({ name: names.get(key) ?? key, colour: schemeColour(key) })),
    ]);
  }
}
