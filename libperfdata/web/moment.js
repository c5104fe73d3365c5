// The tooltip that says what a thread did at one time.

import { SHAPE_KEYS, question } from "./filter.js";
import { abridged, amount, counted } from "./format.js";
import { Asker } from "./server.js";
import { hideTooltip, showTooltip, tipLine } from "./tooltip.js";

/**
 * @typedef {object} Wait
 * @property {number} length
 * @property {number} runnable the part of it spent waiting for a processor
 * @property {"preempted" | "disk" | "uninterruptible" | "stopped" | null} sleep
 * @property {number} unfinished 1 if the recording ended first
 * @property {"thread" | "interrupt" | "timer" | null} waker
 * @property {number} time
 * @property {string | null} place
 * @property {number} [wakerTrack]
 * @property {string | null} [wakerPlace]
 *
 * @typedef {object} Moment
 * @property {{functions: string[]}} [sample] the innermost first
 * @property {Wait} [wait]
 * @property {{length: number, name: string, detail: string | null}[]} marks
 * @property {number} markCount
 *
 * @typedef {import("./tracks.js").Tracks} Tracks
 */

const LONGEST_LINE = 160;
const SLEEPS = {
  preempted: "Preempted",
  disk: "Blocked on a disk",
  uninterruptible: "Blocked in the kernel",
  stopped: "Stopped",
};

/** @param {Wait} wait @param {Tracks | undefined} tracks */
function describeWait({ length, runnable, sleep, unfinished, waker, place, wakerTrack = -1, wakerPlace }, tracks) {
  const thread = tracks?.byNumber.get(wakerTrack);
  const who = {
    thread: thread ? `${thread.name} (${thread.tid})` : "another thread",
    interrupt: "an interrupt",
    timer: "a timer",
  };
  const then = runnable && runnable < length ? `, and then runnable for ${amount(runnable, "nanoseconds")}` : "";
  return [
    tipLine(
      `${sleep ? SLEEPS[sleep] : "Blocked"} for ${amount(then ? length - runnable : length, "nanoseconds")}${then}`,
    ),
    tipLine(place ? `in ${place}` : "", "faint"),
    tipLine(unfinished ? "Still waiting when the recording ended" : ""),
    tipLine(waker ? `Woken by ${who[waker]}` : ""),
    tipLine(wakerPlace ? `in ${wakerPlace}` : "", "faint"),
  ];
}

/** @param {Moment} moment @param {Tracks | undefined} tracks */
function describeMoment({ sample, wait, marks, markCount }, tracks) {
  return [
    ...(wait ? describeWait(wait, tracks) : []),
    tipLine(wait && sample ? "The nearest sample:" : ""),
    ...(sample?.functions ?? []).map((name, i) =>
      tipLine(abridged(i ? `‹ ${name}` : name, LONGEST_LINE), i ? "faint" : ""),
    ),
    ...marks.map(({ name, length, detail }) =>
      tipLine(
        abridged(`◆ ${name} ${detail ?? ""}${length ? ` (${amount(length, "nanoseconds")})` : ""}`, LONGEST_LINE),
      ),
    ),
    tipLine(markCount > marks.length ? `and ${counted(markCount - marks.length, "more marker")}` : "", "faint"),
  ];
}

export class MomentTip {
  /** @type {Asker<Moment>} */
  #asker = new Asker("moment", (moment) => {
    this.#moment = moment;
    this.#draw();
  });
  /** @type {Moment | undefined} */
  #moment;
  #draw = () => {};
  #spoken;

  notice = this.#asker.notice;

  /** @param {HTMLElement} spoken gets the same words, for a screen reader */
  constructor(spoken) {
    this.#spoken = spoken;
    this.notice.hidden = true;
  }

  /** The wait that is shown. */
  get wait() {
    return this.#moment?.wait;
  }

  /** @param {{clientX: number, clientY: number}} point @param {string} title
   * @param {{tracks: Tracks, track: number, time: number, slack: number}} [place] in a thread */
  show(point, title, place) {
    this.#draw = () => {
      const lines = [tipLine(title, "name"), ...(this.#moment ? describeMoment(this.#moment, place?.tracks) : [])];
      this.#spoken.textContent = lines.map((line) => line && line.textContent).join(" ");
      showTooltip(point, lines);
    };
    if (!place) this.hide();
    const asked =
      place && question({ track: `${place.track}`, time: `${place.time}`, slack: `${place.slack}` }, SHAPE_KEYS);
    if (!asked || this.#asker.ask(asked)) this.#draw();
  }

  hide() {
    this.#asker.rest();
    this.#moment = undefined;
    hideTooltip();
  }
}
