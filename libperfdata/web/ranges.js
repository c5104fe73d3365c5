// Spans of time: the one that is on the screen, and dragging out the one that is selected.

import { address } from "./address.js";
import { clamp } from "./dom.js";
import { readSpan, spanChanges } from "./filter.js";
import { seconds } from "./format.js";

/** @typedef {import("./filter.js").Span} Span */

const SHORTEST_WINDOW = 1000;
const DRAG_PIXELS = 3;
/** A question that is withdrawn at every move of the pointer would never be answered. */
const ASK_EVERY = 120;

/** @param {number} end of the recording @returns {Span} */
export function readWindow(end) {
  const [start, stop] = address
    .get("window")
    .split("-")
    .map((text) => Math.round(1e9 * Number(text)));
  return start < stop && start < end ? [start, stop] : [0, end];
}

/** It keeps the length, and moves the span to within the recording. @param {Span} span @param {number} end */
export function windowChanges([start, stop], end) {
  const length = Math.max(Math.round(Math.min(stop, 2 * end) - start), SHORTEST_WINDOW);
  const first = Math.round(clamp(start, 0, end - length));
  return { window: length < end && `${seconds(first)}-${seconds(first + length)}` };
}

/** @param {number} end @param {number} factor of the window's length @param {number} fixed the time that stays put */
export function zoomWindow(end, factor, fixed) {
  const [start, stop] = readWindow(end);
  if (factor < 1 && stop - start <= SHORTEST_WINDOW) return;
  address.go(windowChanges([fixed - (fixed - start) * factor, fixed + (stop - fixed) * factor], end), "zoom");
}

/** With as much again around it. @param {Span} span @param {number} end */
export function windowAround([start, stop], end) {
  return windowChanges([start - (stop - start) / 2, stop + (stop - start) / 2], end);
}

/** Ctrl zooms about the pointer, and Shift or a sideways turn pans.
 * @param {WheelEvent} event @param {number} end @param {number} time at the pointer @param {number} width in pixels */
export function turnWheel(event, end, time, width) {
  const [start, stop] = readWindow(end);
  const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
  const shift = (sideways * (stop - start)) / width;
  if (event.ctrlKey || event.metaKey) zoomWindow(end, 2 ** clamp(event.deltaY / 150, -1, 1), time);
  else if (!event.shiftKey && Math.abs(sideways) <= Math.abs(event.deltaY)) return;
  else address.go(windowChanges([start + shift, stop + shift], end), "pan");
  event.preventDefault();
}

/** The least of 1, 2 and 5 times a power of ten that is at least this. @param {number} value */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((digit) => digit * power >= value) ?? 10);
}

/** From one to the other, whichever is first. @param {Span} a @param {Span} b @returns {Span} */
export function spanning(a, b) {
  return [Math.min(a[0], b[0]), Math.max(a[1], b[1])];
}

/** Selects by dragging. */
export class RangeDrag {
  /** @type {Span | undefined} */
  #dragged;

  /** As it is on the screen, which is ahead of the address during a drag. */
  get span() {
    return this.#dragged ?? readSpan();
  }

  get isUnderWay() {
    return Boolean(this.#dragged);
  }

  /**
   * @param {HTMLElement} element
   * @param {object} owner
   * @param {(event: MouseEvent) => Span} owner.spanAt
   * @param {(event: MouseEvent) => Span} owner.anchorAt what stays put in a drag from here
   * @param {(event: MouseEvent) => void} owner.click
   * @param {() => void} owner.draw
   */
  constructor(element, { spanAt, anchorAt, click, draw }) {
    element.onpointerdown = (press) => {
      if (press.button) return;
      const anchor = anchorAt(press);
      let askedAt = 0;
      const tell = () => address.go(spanChanges(this.#dragged), `drag ${press.timeStamp}`);
      element.setPointerCapture(press.pointerId);
      element.onpointermove = (move) => {
        if (!this.#dragged && Math.hypot(move.clientX - press.clientX, move.clientY - press.clientY) < DRAG_PIXELS)
          return;
        const span = spanning(anchor, spanAt(move));
        if (span[0] === span[1]) return;
        this.#dragged = span;
        draw();
        if (move.timeStamp - askedAt < ASK_EVERY) return;
        tell();
        askedAt = move.timeStamp;
      };
      element.onpointerup = element.onpointercancel = (release) => {
        element.onpointermove = element.onpointerup = element.onpointercancel = null;
        if (this.#dragged) tell();
        else if (release.type === "pointerup") click(press);
        this.#dragged = undefined;
      };
    };
  }
}
