// The timeline's answer to the pointer and the keys.

import { address, chooser, searchBox } from "./address.js";
import { bindKeys, clamp, keepDrawn, make, offerToCopy } from "./dom.js";
import { readSpan, spanChanges } from "./filter.js";
import { MomentTip } from "./moment.js";
import { RangeDrag, readWindow, roundStep, spanning, windowChanges, zoomWindow } from "./ranges.js";
import { timeLabel } from "./timeline_painter.js";
import { TimelineRows } from "./timeline_rows.js";
import { toggleProcess } from "./tracks.js";

/** @typedef {import("./tracks.js").Row} Row @typedef {import("./filter.js").Span} Span */

const EDGE_PIXELS = 4;
const KEY_PIXELS = 8;
const PAGE_OF_TRACKS = 10;

export class Timeline {
  #spoken = make("div", { class: "spoken", "aria-live": "polite" });
  #tip = new MomentTip(this.#spoken);
  #rows;
  #drag;
  /** @type {import("./tracks.js").Tracks | undefined} */
  #tracks;
  #arrangement = "";
  /** @type {{id?: string, time?: number}} Where the pointer or the keys are. */
  #cursor = {};
  /** @type {number | undefined} Where a selection by the keys began. */
  #anchor;

  /** @param {import("./boxes.js").Kind[]} kinds */
  constructor(kinds) {
    const rows = (this.#rows = new TimelineRows(kinds, () => this.#draw()));
    this.focused = rows.element;
    this.element = make("div", {}, rows.element, this.#spoken, this.#tip.notice, ...rows.notices);
    const finder = searchBox("Find threads", "threads");
    finder.title = "By name or id. Enter chooses all threads that have this in their names";
    bindKeys(finder, {
      Enter: () => finder.value && address.go({ comm: `*${finder.value}*`, pid: null, tid: null }),
      ArrowDown: () => rows.element.focus(),
    });
    this.controls = [
      finder,
      chooser("Order of threads", "order", { "": "By cost", start: "By start", name: "By name" }),
    ];
    this.legend = rows.legend;
    this.#drag = new RangeDrag(rows.canvas, {
      spanAt: (event) => [this.#timeAt(event), this.#timeAt(event)],
      anchorAt: (event) => this.#anchorAt(event),
      click: (event) => (rows.at(event.clientY) ? this.#press(event) : address.go(spanChanges(undefined))),
      draw: () => this.#point(undefined),
    });
    rows.element.onclick = (event) =>
      /** @type {HTMLElement} */ (event.target).closest("canvas, button") || this.#press(event);
    rows.element.onscroll = () => this.#refresh();
    rows.element.onblur = () => this.#tip.hide();
    rows.canvas.onmousemove = (event) => this.#drag.isUnderWay || this.#point(event);
    rows.canvas.onmouseleave = () => this.#point(undefined);
    rows.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    keepDrawn(rows.element, () => this.#refresh());
    offerToCopy(rows.element, () => this.#row?.name);
    this.#bindKeys();
  }

  #bindKeys() {
    bindKeys(this.#rows.element, {
      ArrowUp: () => this.#moveBy(-1),
      ArrowDown: () => this.#moveBy(1),
      PageUp: () => this.#moveBy(-PAGE_OF_TRACKS),
      PageDown: () => this.#moveBy(PAGE_OF_TRACKS),
      Home: () => this.#moveBy(-Infinity),
      End: () => this.#moveBy(Infinity),
      ArrowLeft: () => this.#stepTime(-1, false),
      ArrowRight: () => this.#stepTime(1, false),
      "Shift+ArrowLeft": () => this.#stepTime(-1, true),
      "Shift+ArrowRight": () => this.#stepTime(1, true),
      Enter: () => this.#row && this.#tracks?.choose(this.#row, false),
      "Shift+Enter": () => this.#row && this.#tracks?.choose(this.#row, true),
      " ": () => this.#row?.stands === "process" && toggleProcess(this.#row),
      w: () => this.#goToWaker(),
    });
  }

  /** @param {import("./tracks.js").Tracks} tracks */
  show(tracks) {
    const arrangement = `${address.pick(["threads", "order", "toggled"])}`;
    if (tracks !== this.#tracks || arrangement !== this.#arrangement) this.#rows.arrange(tracks);
    [this.#tracks, this.#arrangement] = [tracks, arrangement];
    this.#refresh();
  }

  withdraw() {
    this.#rows.withdraw();
  }

  /** What zooming by the keys keeps in place. */
  get time() {
    return this.#cursor.time;
  }

  get #row() {
    return this.#rows.list.find(({ id }) => id === this.#cursor.id);
  }

  get #window() {
    return readWindow(this.#tracks?.end ?? 1);
  }

  /** In nanoseconds. */
  get #pixel() {
    return (this.#window[1] - this.#window[0]) / this.#rows.width;
  }

  #refresh() {
    this.#rows.ask();
    this.#rows.fillLabels(this.#row);
    this.#draw();
  }

  #draw() {
    this.#rows.draw({ span: this.#drag.span, row: this.#row, time: this.#cursor.time });
  }

  /** It has no more digits than the pointer can mean. @param {MouseEvent} event */
  #timeAt({ clientX }) {
    const [start, stop] = this.#window;
    const grain = 10 ** Math.floor(Math.log10(Math.max(this.#pixel, 1)));
    const time = start + (clientX - this.#rows.canvas.getBoundingClientRect().left) * this.#pixel;
    return Math.round(clamp(time, start, stop + grain) / grain) * grain;
  }

  /** Which edge of the selection is here, or -1. @param {MouseEvent} event */
  #edgeAt(event) {
    return readSpan()?.findIndex((edge) => Math.abs(edge - this.#timeAt(event)) <= EDGE_PIXELS * this.#pixel) ?? -1;
  }

  /** @param {MouseEvent} event @returns {Span} */
  #anchorAt(event) {
    const time = readSpan()?.[1 - this.#edgeAt(event)] ?? this.#timeAt(event);
    return [time, time];
  }

  /** @param {MouseEvent} event */
  #press({ clientY, ctrlKey, metaKey, shiftKey }) {
    const row = this.#rows.at(clientY);
    this.#cursor.id = row?.id;
    if (row) this.#tracks?.choose(row, ctrlKey || metaKey || shiftKey);
  }

  /** @param {MouseEvent | undefined} event */
  #point(event) {
    this.#cursor = event
      ? { id: this.#rows.at(event.clientY)?.id, time: this.#timeAt(event) }
      : { id: this.#cursor.id };
    this.#rows.canvas.style.cursor = event && this.#edgeAt(event) >= 0 ? "ew-resize" : "";
    this.#draw();
    if (event) this.#describe(event);
    else this.#tip.hide();
  }

  /** @param {{clientX: number, clientY: number}} point */
  #describe(point) {
    const [{ time = 0 }, row, tracks] = [this.#cursor, this.#row, this.#tracks];
    const thread = row && row.stands !== "process" ? row.tracks[0] : undefined;
    const title = [
      timeLabel(time, Math.max(this.#pixel, 1)),
      ...(row ? [`${row.name} (${thread?.tid ?? row.tracks[0].pid})`] : []),
    ];
    this.#tip.show(
      point,
      title.join(" · "),
      thread && tracks && { tracks, track: thread.number, time, slack: Math.round(2 * this.#pixel) },
    );
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const [end, [start, stop]] = [this.#tracks?.end ?? 1, this.#window];
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) zoomWindow(end, 2 ** clamp(event.deltaY / 150, -1, 1), this.#timeAt(event));
    else if (!event.shiftKey && Math.abs(sideways) <= Math.abs(event.deltaY)) return;
    else address.amend(windowChanges([start + sideways * this.#pixel, stop + sideways * this.#pixel], end));
    event.preventDefault();
  }

  /** @param {number} rows */
  #moveBy(rows) {
    const { list } = this.#rows;
    this.#moveTo(
      list[clamp(list.findIndex(({ id }) => id === this.#cursor.id) + rows, 0, list.length - 1)]?.id,
      this.#cursor.time,
    );
  }

  /** Scrolls and pans there. @param {string | undefined} id @param {number | undefined} time */
  #moveTo(id, time) {
    this.#cursor = { id, time };
    const [[start, stop], place] = [this.#window, this.#rows.list.findIndex((row) => row.id === id)];
    if (place >= 0) this.#rows.reveal(place);
    if (time !== undefined && (time < start || time > stop))
      address.amend(windowChanges([time - (stop - start) / 2, time + (stop - start) / 2], this.#tracks?.end ?? 1));
    this.#refresh();
    this.#spoken.textContent = this.#row?.name ?? "";
    const { left, top } = this.#rows.canvas.getBoundingClientRect();
    if (time !== undefined)
      this.#describe({
        clientX: left + (time - this.#window[0]) / this.#pixel,
        clientY: top + this.#rows.top(place + 0.5),
      });
  }

  /** @param {number} direction @param {boolean} selects */
  #stepTime(direction, selects) {
    const step = roundStep(KEY_PIXELS * this.#pixel);
    const before = this.#cursor.time ?? this.#window[0];
    const time = clamp(
      (Math.round(before / step) + direction) * step,
      0,
      Math.ceil((this.#tracks?.end ?? 0) / step) * step,
    );
    const goesOn = this.#anchor !== undefined && readSpan();
    this.#anchor = selects ? (goesOn ? this.#anchor : before) : undefined;
    if (this.#anchor !== undefined && this.#anchor !== time)
      (goesOn ? address.amend : address.go)(spanChanges(spanning([this.#anchor, this.#anchor], [time, time])));
    this.#moveTo(this.#cursor.id, time);
  }

  /** To just before the wake-up, in the thread that did it. */
  #goToWaker() {
    const { wait } = this.#tip;
    const waker = this.#tracks?.byNumber.get(wait?.wakerTrack ?? -1);
    if (!wait || !waker) return;
    const isListed = () => this.#rows.list.some(({ id }) => id === `t${waker.number}`);
    if (!isListed()) address.amend({ threads: null });
    const process = this.#tracks?.processOf(waker);
    if (!isListed() && process) toggleProcess(process);
    this.#moveTo(`t${waker.number}`, Math.max(0, wait.time + wait.length - wait.runnable - 1));
  }
}
