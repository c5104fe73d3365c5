// The rows of the timeline: their labels, their columns and their picture. Only those on the screen are
// asked for and drawn, so their number does not matter.

import { address } from "./address.js";
import { fillLegend, kindColour, schemeColour } from "./colours.js";
import { ColumnStore } from "./columns.js";
import { button, freshPen, make } from "./dom.js";
import { SHAPE_KEYS, THREAD_KEYS, readSpan } from "./filter.js";
import { amount, counted, percent } from "./format.js";
import { summary } from "./known.js";
import { readWindow } from "./ranges.js";
import { AXIS_HEIGHT, SPAN_HEIGHT, TimelinePainter, graphColour } from "./timeline_painter.js";
import { toggleProcess } from "./tracks.js";

/**
 * @typedef {import("./tracks.js").Row} Row
 * @typedef {{span?: import("./filter.js").Span, row?: Row, time?: number}} Marked what the user points at
 */

const TRACK_HEIGHT = 26;
const HEAD_HEIGHT = AXIS_HEIGHT + 36;
const INDENT = 9;
const DEEPEST = 8;
/** Rows are asked for in blocks, so that a short scroll needs no new answer. */
const BLOCK_ROWS = 16;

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
  /** @type {Set<number>} */
  #chosen = new Set();
  #cost = 0;
  #height = TRACK_HEIGHT;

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

  /** @param {import("./tracks.js").Tracks} tracks @param {number[]} costs @param {Set<number>} chosen */
  arrange(tracks, costs, chosen) {
    if (tracks !== this.#tracks) for (const store of [this.#whole, this.#each]) store.byRow.clear();
    const isNewChoice = tracks !== this.#tracks || `${[...chosen]}` !== `${[...this.#chosen]}`;
    [this.#tracks, this.#chosen, this.list] = [tracks, chosen, tracks.rows(costs, chosen)];
    this.#cost = costs.reduce((sum, cost) => sum + cost, 0);
    this.#height = TRACK_HEIGHT + (tracks.hasSpans ? SPAN_HEIGHT : 0);
    this.element.classList.toggle(
      "deep",
      this.list.some(({ depth }) => depth > 1),
    );
    this.element.style.setProperty("--track", `${this.#height}px`);
    this.#extent.style.height = `${HEAD_HEIGHT + Math.max(this.list.length, 1) * this.#height}px`;
    const [first, end] = this.#visible();
    const place = this.list.findIndex((row) => this.#isChosen(row));
    if (isNewChoice && place >= 0 && !this.list.slice(first, end).some((row) => this.#isChosen(row)))
      this.reveal(place);
  }

  /** @param {Row} row */
  #isChosen({ tracks }) {
    return tracks.every(({ number }) => this.#chosen.has(number));
  }

  get #isMemory() {
    return Boolean(summary.last?.event.startsWith("resident"));
  }

  /** What a row has at a time, where its graph says more than its samples: memory, or the thread on the critical path.
   * @param {Row | undefined} row the head by default @param {number} time */
  graphAt(row, time) {
    const columns = row ? this.#each.byRow.get(row.id) : this.#whole.byRow.get("all");
    const column = columns ? Math.floor((time - columns.start) / columns.step) : -1;
    return {
      bytes: this.#isMemory && columns ? (columns.costs[column] ?? 0) : undefined,
      onPath: this.#tracks?.byNumber.get(columns?.path?.[column] ?? -1),
    };
  }

  get width() {
    return this.element.clientWidth - this.#labels.offsetWidth;
  }

  /** On the canvas. @param {number} place */
  top(place) {
    return HEAD_HEIGHT + place * this.#height - this.element.scrollTop;
  }

  /** @param {number} clientY @returns {Row | undefined} */
  at(clientY) {
    const y = clientY - this.canvas.getBoundingClientRect().top;
    return y < HEAD_HEIGHT ? undefined : this.list[Math.floor((y - this.top(0)) / this.#height)];
  }

  /** @param {number} place */
  reveal(place) {
    const [top, { clientHeight }] = [this.top(place), this.element];
    this.element.scrollTop += Math.min(0, top - HEAD_HEIGHT) + Math.max(0, top + this.#height - clientHeight);
  }

  /** The places of the first row on the screen, and of the one after the last. */
  #visible() {
    const { scrollTop, clientHeight } = this.element;
    const end = Math.ceil((scrollTop + clientHeight - HEAD_HEIGHT) / this.#height);
    return [Math.floor(scrollTop / this.#height), Math.min(end, this.list.length)];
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

  /** @param {Row} row */
  #label(row) {
    const { stands, name, tracks, cost, isOpen, depth } = row;
    const id = stands === "thread" ? tracks[0].tid : tracks[0].pid;
    const toggle =
      stands === "process"
        ? button(isOpen ? "▾" : "▸", () => toggleProcess(row.id, !isOpen), {
            tabindex: "-1",
            "aria-label": isOpen ? "Close" : "Open",
          })
        : make("i");
    const label = make(
      "div",
      { class: `${stands}${this.#isChosen(row) ? " chosen" : ""}` },
      toggle,
      make("span", { class: "name" }, name),
      make("span", { class: "faint" }, `${id}`),
      make("span", { class: "cost" }, percent(cost, this.#cost)),
    );
    label.style.paddingLeft = `${Math.min(depth, DEEPEST) * INDENT}px`;
    label.title =
      stands === "thread"
        ? `Thread ${id}: ${name}`
        : `Process ${id}: ${this.#tracks?.processOf(tracks[0]).command ?? name}, with ${counted(tracks.length, "thread")}`;
    return label;
  }

  /** @param {Row | undefined} current */
  fillLabels(current) {
    const [first, end] = this.#visible();
    this.#labels.style.marginTop = `${this.top(first)}px`;
    this.#labels.replaceChildren(
      ...this.list.slice(first, end).map((row) => {
        const label = this.#label(row);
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
      if (compared) painter.caption(compared, side, side, 2 * AXIS_HEIGHT);
    }
    if (time !== undefined) painter.line(time, "ink", height);
    this.#fillLegend();
  }

  /** A thread that always runs fills its row. Other costs are scaled to the busiest thread in sight.
   * @param {TimelinePainter} painter @param {boolean} isTime */
  #drawRows(painter, isTime) {
    const [first, end] = this.#visible();
    const peaks = [...this.#each.byRow].map(([id, columns]) =>
      id.startsWith("t") || this.#isMemory ? columns.peak : 0,
    );
    const [peak, lane] = [Math.max(...peaks), this.#height - TRACK_HEIGHT];
    this.list.slice(first, end).forEach((row, i) => {
      const { id, stands, tracks } = row;
      const [top, columns, height] = [this.top(first + i), this.#each.byRow.get(id), TRACK_HEIGHT - 4];
      if (this.#isChosen(row)) painter.band("chosen", top, this.#height);
      painter.band(stands === "thread" ? "grid" : "rule", top, 1);
      const hasLife = stands !== "thread" && this.#tracks?.hasCommands;
      if (hasLife) painter.bar([row.first, row.last], "life", top + 2, this.#height - 3);
      if (!columns) return;
      const full = Math.max(isTime ? columns.step : peak, stands === "process" ? columns.peak : 0);
      const room = TimelinePainter.roomAboveStates(height, stands !== "process" && tracks[0].hasStates);
      painter.graph(columns, this.#kinds.map(graphColour), top + lane + 3, room, full);
      if (stands !== "process") painter.states(columns, tracks[0], top + lane + 3, height);
      if (lane) painter.spans(columns, top + 1);
      if (hasLife) painter.textBeside([row.first, row.last], row.name, top + this.#height / 2);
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
    this.#headLabel.replaceChildren(
      all?.path
        ? "The critical path"
        : this.#isMemory && all
          ? `Resident: ${amount(all.peak, "bytes")} at most`
          : `All ${counted(this.#tracks?.byNumber.size ?? 0, "thread")}`,
      address.has("window") ? make("small", { class: "faint" }, "Shares are of the time on the screen") : "",
    );
    if (all?.path) {
      this.#drawPath(painter, all, top, height);
      return;
    }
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

  /** @param {TimelinePainter} painter @param {import("./timeline_painter.js").Columns} columns
   * @param {number} top @param {number} height */
  #drawPath(painter, { path = [], start, step }, top, height) {
    for (let first = 0, end = 0; first < path.length; first = end) {
      while (path[end] === path[first]) end++;
      const track = this.#tracks?.byNumber.get(path[first]);
      const name = track && this.#tracks?.titleOf(track);
      if (name !== undefined)
        painter.box([start + first * step, start + end * step], kindColour(this.#kinds[0], name), name, top, height);
    }
  }

  #fillLegend() {
    const shown = [...this.#each.byRow.values()];
    /** @param {"blocked" | "runnable" | "wakeups" | "marks" | "spans" | "bars"} layer */
    const has = (layer) => shown.some((columns) => columns[layer]?.length);
    const states = {
      running: has("blocked") || has("runnable"),
      runnable: has("runnable"),
      blocked: has("blocked"),
      wakeup: has("wakeups"),
      mark: has("marks"),
      span: has("spans") || has("bars"),
    };
    const names = new Map([
      ["wakeup", "wake-up"],
      ["mark", "marker"],
    ]);
    const kinds = this.#kinds.filter(
      ({ name }, kind) => !(name in states) && this.#whole.byRow.get("all")?.kinds[kind].length,
    );
    fillLegend(this.legend, [
      ...kinds.map((kind) => ({ name: this.#isMemory ? "resident" : kind.name, colour: graphColour(kind) })),
      ...Object.entries(states)
        .filter(([, isShown]) => isShown)
        .map(([key]) => ({ name: names.get(key) ?? key, colour: schemeColour(key) })),
    ]);
  }
}
