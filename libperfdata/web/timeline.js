// The timeline's answer to the pointer and the keys.

import { address, chooser, searchBox } from "./address.js";
import { bindKeys, clamp, keepDrawn, make, offerToCopy } from "./dom.js";
import { readSpan, spanChanges } from "./filter.js";
import { amount } from "./format.js";
import { chosenTracks, threads } from "./known.js";
import { MomentTip } from "./moment.js";
import { RangeDrag, readWindow, roundStep, spanning, turnWheel, windowAround, windowChanges } from "./ranges.js";
import { allAnswers } from "./server.js";
import { timeLabel } from "./timeline_painter.js";
import { TimelineRows } from "./timeline_rows.js";
import { pointAside } from "./tooltip.js";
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
  /** @type {object | undefined} What the program had said of the threads, when they were arranged. */
  #arranged;
  /** @type {MouseEvent | undefined} While the pointer is on it, and was moved after the last key. */
  #pointer;
  /** @type {{id?: string, time?: number}} Where the pointer or the keys are. */
  #cursor = {};

  /** @param {import("./boxes.js").Kind[]} kinds */
  constructor(kinds) {
    const rows = (this.#rows = new TimelineRows(kinds, () => this.#draw()));
    this.focused = rows.element;
    this.element = make("div", {}, rows.element, this.#spoken, this.#tip.notice, ...rows.notices);
    const finder = searchBox("Find threads", "threads");
    finder.title = "By name or id. Enter chooses the threads that are found, and Esc frees them";
    bindKeys(finder, {
      Enter: () =>
        finder.value && this.#tracks?.found().length && address.go(this.#tracks.choice(this.#tracks.found())),
      Escape: () => address.go({ threads: null, pid: null, tid: null, comm: null }),
      ArrowDown: () => rows.element.focus(),
    });
    this.controls = [
      finder,
      chooser("Order of threads", "order", { "": "By cost on the screen", start: "By start", name: "By name" }),
    ];
    this.legend = rows.legend;
    this.#drag = new RangeDrag(rows.canvas, {
      spanAt: (event) => [this.#timeAt(event), this.#timeAt(event)],
      anchorAt: (event) => this.#anchorAt(event),
      click: (event) => this.#click(event),
      draw: () => this.#point(undefined),
    });
    rows.element.onclick = (event) =>
      /** @type {HTMLElement} */ (event.target).closest("canvas, button") || this.#press(event);
    rows.element.onscroll = () => this.#refresh();
    rows.element.onblur = () => this.#pointer || this.#point(undefined);
    rows.canvas.ondblclick = () => this.#selectMoment();
    rows.canvas.onmousemove = (event) => this.#drag.isUnderWay || this.#point(event);
    rows.canvas.onmouseleave = () => this.#point(undefined);
    rows.canvas.addEventListener(
      "wheel",
      (event) => turnWheel(event, this.#tracks?.end ?? 1, this.#timeAt(event), rows.width),
      { passive: false },
    );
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
      Enter: () => this.#choose(this.#row?.tracks, false),
      "Shift+Enter": () => this.#choose(this.#row?.tracks, true),
      " ": () => this.#row?.stands === "process" && toggleProcess(this.#row.id, !this.#row.isOpen),
    });
    bindKeys(document.body, { w: () => this.#goToHolder(), x: () => this.#selectMoment() });
  }

  /** @param {import("./tracks.js").Tracks} tracks */
  show(tracks) {
    const [arrangement, known] = [`${address.pick(["threads", "order", "open", "closed"])}`, threads.last];
    if (known?.of !== tracks) return;
    if (known !== this.#arranged || arrangement !== this.#arrangement)
      this.#rows.arrange(tracks, known.costs, known.chosen);
    [this.#tracks, this.#arranged, this.#arrangement] = [tracks, known, arrangement];
    this.#refresh();
  }

  withdraw() {
    this.#rows.withdraw();
    this.#tip.hide();
  }

  /** What zooming by the keys keeps in place. */
  get time() {
    return this.#cursor.time;
  }

  /** Zooms to a time of a thread, and puts the cursor in its middle. @param {number} tid @param {Span} span */
  pointAt(tid, span) {
    const all = [...(this.#tracks?.byNumber.values() ?? [])];
    const track = all.findLast((other) => other.tid === tid && other.first <= span[1]);
    address.go(windowAround(span, this.#tracks?.end ?? 1));
    if (track) this.#goTo(track, Math.round((span[0] + span[1]) / 2));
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

  /** The tooltip follows what has come to lie under the pointer, or under the cursor of the keys. */
  #refresh() {
    if (this.#pointer)
      this.#cursor = { id: this.#rows.at(this.#pointer.clientY)?.id, time: this.#timeAt(this.#pointer) };
    this.#rows.ask();
    this.#rows.fillLabels(this.#row);
    this.#draw();
    this.#describe();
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

  /** Chooses some threads, or leaves them again.
   * @param {import("./tracks.js").Track[] | undefined} tracks @param {boolean} keepsOthers */
  async #choose(tracks, keepsOthers) {
    if (!threads.value) await allAnswers();
    if (!tracks || !this.#tracks) return;
    const before = new Set(chosenTracks());
    const leaves = tracks.every((track) => before.has(track)) && (keepsOthers || before.size === tracks.length);
    const after = new Set(keepsOthers ? before : []);
    for (const track of tracks) after[leaves ? "delete" : "add"](track);
    address.go(this.#tracks.choice(after));
  }

  /** @param {MouseEvent} event */
  #press({ clientY, ctrlKey, metaKey, shiftKey }) {
    const row = this.#rows.at(clientY);
    this.#cursor.id = row?.id;
    this.#choose(row?.tracks, ctrlKey || metaKey || shiftKey);
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const { onPath } = this.#rows.graphAt(undefined, this.#timeAt(event));
    if (this.#rows.at(event.clientY)) this.#press(event);
    else if (onPath) this.#choose([onPath], false);
    else address.go(spanChanges(undefined));
  }

  /** @param {MouseEvent | undefined} event */
  #point(event) {
    this.#pointer = event;
    this.#cursor = event
      ? { id: this.#rows.at(event.clientY)?.id, time: this.#timeAt(event) }
      : { id: this.#cursor.id };
    this.#rows.canvas.style.cursor = event && this.#edgeAt(event) >= 0 ? "ew-resize" : "";
    this.#draw();
    this.#describe();
  }

  #describe() {
    const [{ time }, row, tracks, [start, stop]] = [this.#cursor, this.#row, this.#tracks, this.#window];
    if (time === undefined || !tracks || time < start - this.#pixel || time > stop + KEY_PIXELS * 3 * this.#pixel) {
      this.#tip.hide();
      return;
    }
    const thread = row && row.stands !== "process" ? row.tracks[0] : undefined;
    const { bytes, onPath } = this.#rows.graphAt(row, time);
    const title = [
      timeLabel(time, Math.max(this.#pixel, 1)),
      row && `${row.name} (${thread?.tid ?? row.tracks[0].pid})`,
      onPath && `${tracks.titleOf(onPath)} (${onPath.tid})`,
      bytes !== undefined && `${amount(bytes, "bytes")} resident`,
    ];
    const track = thread ?? onPath;
    const { left } = this.#rows.canvas.getBoundingClientRect();
    this.#tip.show(
      this.#pointer ?? pointAside(this.#rows.element, left + (time - start) / this.#pixel, 0),
      title.filter(Boolean).join(" · "),
      track && { tracks, track: track.number, time, slack: Math.round(2 * this.#pixel) },
    );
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
    [this.#cursor, this.#pointer] = [{ id, time }, undefined];
    const [[start, stop], place] = [this.#window, this.#rows.list.findIndex((row) => row.id === id)];
    if (place >= 0) this.#rows.reveal(place);
    if (time !== undefined && (time < start || time > stop))
      address.amend(windowChanges([time - (stop - start) / 2, time + (stop - start) / 2], this.#tracks?.end ?? 1));
    this.#spoken.textContent = this.#row?.name ?? "";
    this.#refresh();
  }

  /** With Shift it moves an edge of the selection: the one that it is at, or else the one on that side.
   * @param {number} direction @param {boolean} selects */
  #stepTime(direction, selects) {
    const [step, end] = [roundStep(KEY_PIXELS * this.#pixel), this.#tracks?.end ?? 0];
    const edges = selects ? readSpan()?.map((edge) => Math.min(edge, end)) : undefined;
    const at = edges?.indexOf(this.#cursor.time ?? -1) ?? -1;
    const moved = at >= 0 && !this.#pointer ? at : Number(direction > 0);
    const before = edges?.[moved] ?? this.#cursor.time ?? this.#window[0];
    const anchor = edges?.[1 - moved] ?? before;
    const time = clamp((Math.round(before / step) + direction) * step, 0, Math.ceil(end / step) * step);
    if (selects)
      address.go(spanChanges(anchor === time ? undefined : spanning([anchor, anchor], [time, time])), "select");
    this.#moveTo(this.#cursor.id, time);
  }

  /** @param {import("./tracks.js").Track} track @param {number} time */
  async #goTo(track, time) {
    const id = `t${track.number}`;
    const isListed = () => this.#rows.list.some((row) => row.id === id);
    if (!isListed()) address.amend({ threads: null });
    if (!isListed() && this.#tracks) toggleProcess(this.#tracks.processOf(track).id, true);
    this.#rows.element.focus();
    this.#moveTo(id, time);
    await allAnswers(); // another time has another order
    if (this.#cursor.id === id && !this.#pointer) this.#moveTo(id, time);
  }

  /** Without a holder, to just before the wake-up in the thread that did it. */
  async #goToHolder() {
    if (!this.#tip.moment) await allAnswers();
    const wait = this.#tip.moment?.wait;
    const track = this.#tracks?.byNumber.get(wait?.holder?.track ?? wait?.wakerTrack ?? -1);
    if (wait && track) this.#goTo(track, wait.holder?.time ?? Math.max(0, wait.time + wait.length - wait.runnable - 1));
  }

  /** The innermost span at the cursor, or else the wait. */
  async #selectMoment() {
    const tracks = this.#row?.tracks;
    if (!this.#tip.moment) await allAnswers();
    const found = this.#tip.moment?.spans[0] ?? this.#tip.moment?.wait;
    if (found && tracks && this.#tracks)
      address.go({ ...spanChanges([found.time, found.time + found.length]), ...this.#tracks.choice(tracks) });
  }
}
