// A strip of the whole recording, which shows where the time on the screen lies and can move it.

import { address } from "./address.js";
import { ColumnStore } from "./columns.js";
import { clamp, freshPen, keepDrawn, make } from "./dom.js";
import { SHAPE_KEYS, readSpan } from "./filter.js";
import { amount } from "./format.js";
import { tracks } from "./known.js";
import { readWindow, windowChanges } from "./ranges.js";
import { TimelinePainter, graphColour } from "./timeline_painter.js";

const HEIGHT = 16;

export class Overview {
  #canvas = make("canvas", { title: "Drag to move the time on the screen; while that is all, drag over a part" });
  #label = make("span", { class: "faint" });
  #strip = make("div", {}, this.#canvas);
  #store = new ColumnStore(() => this.show());
  #kinds;

  element = make("div", { class: "overview" }, this.#label, this.#strip, this.#store.asker.notice);

  /** @param {import("./boxes.js").Kind[]} kinds */
  constructor(kinds) {
    this.#kinds = kinds;
    this.#canvas.onpointerdown = (press) => this.#drag(press);
    keepDrawn(this.#strip, () => this.show());
  }

  /** @param {PointerEvent} press */
  #drag(press) {
    const end = tracks.last?.end ?? 1;
    const [[start, stop], pans, { left, width }] = [
      readWindow(end),
      address.has("window"),
      this.#canvas.getBoundingClientRect(),
    ];
    const timeAt = (/** @type {MouseEvent} */ { clientX }) => clamp((clientX - left) / width, 0, 1) * end;
    const anchor = timeAt(press);
    const held = anchor >= start && anchor <= stop ? anchor - start : (stop - start) / 2;
    const follow = (/** @type {MouseEvent} */ event) => {
      const time = timeAt(event);
      /** @type {import("./filter.js").Span} */
      const span = pans ? [time - held, time - held + stop - start] : [Math.min(anchor, time), Math.max(anchor, time)];
      if (pans || Math.abs(event.clientX - press.clientX) > 2)
        address.go(windowChanges(span, end), `drag ${press.timeStamp}`);
    };
    this.#canvas.setPointerCapture(press.pointerId);
    this.#canvas.onpointermove = follow;
    this.#canvas.onlostpointercapture = () => (this.#canvas.onpointermove = null);
    follow(press);
  }

  show() {
    const [end, width] = [tracks.value?.end, this.#strip.clientWidth];
    if (!end || !width) return;
    this.#store.ask(["all"], [0, end], width, [...SHAPE_KEYS, "search"]);
    const painter = new TimelinePainter(freshPen(this.#canvas, width, HEIGHT), width, [0, end]);
    const [all, selected] = [this.#store.byRow.get("all"), readSpan()];
    painter.band("hover", 0, HEIGHT);
    if (all) painter.graph(all, this.#kinds.map(graphColour), 2, HEIGHT - 2, all.peak);
    if (address.has("window")) painter.frame(readWindow(end), HEIGHT);
    if (selected) painter.bar(selected, "accent", HEIGHT - 3, 3);
    this.#label.textContent = `The whole recording, ${amount(end, "nanoseconds")}`;
  }
}
