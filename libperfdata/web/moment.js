// The tooltip that says what a thread did at one time.

import { SHAPE_KEYS, question } from "./filter.js";
import { abridged, amount, counted } from "./format.js";
import { Asker } from "./server.js";
import { hideTooltip, showTooltip, tipLine } from "./tooltip.js";
import { holderLines } from "./waits_tab.js";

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
 * @property {Holder} [holder] the thread at the end of the chain of waits
 *
 * @typedef {{track: number, time: number, hops: number, isLock: boolean}
 *   & Record<"state" | "place" | "running", string | null>} Holder
 *
 * @typedef {object} Moment
 * @property {{functions: string[]}} [sample] the innermost first
 * @property {Wait} [wait]
 * @property {{time: number, length: number, name: string}[]} spans the innermost first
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
function describeWait(
  { length, runnable, sleep, unfinished, waker, place, wakerTrack = -1, wakerPlace, holder },
  tracks,
) {
  const holding = tracks?.byNumber.get(holder?.track ?? -1);
  const [held = "", doing = ""] =
    holder && holding ? holderLines({ ...holder, name: `${holding.name} (${holding.tid})` }) : [];
  const isHolder = holding && holding === tracks?.byNumber.get(wakerTrack);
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
    tipLine(held),
    tipLine(doing, "faint"),
    tipLine(waker && !isHolder ? `Woken by ${who[waker]}` : ""),
    tipLine(wakerPlace && !holding ? `in ${wakerPlace}` : "", "faint"),
    tipLine(holding || thread ? `Press w to go to ${(holding ?? thread)?.name}` : "", "faint"),
  ];
}

/** @param {Moment} moment @param {Tracks | undefined} tracks */
function describeMoment({ sample, wait, spans, marks, markCount }, tracks) {
  return [
    ...spans.map(({ name, length }) =>
      tipLine(abridged(`Span ${name}: ${amount(length, "nanoseconds")}`, LONGEST_LINE)),
    ),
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
  #isShown = false;
  #spoken;

  notice = this.#asker.notice;

  /** @param {HTMLElement} spoken gets the same words, for a screen reader */
  constructor(spoken) {
    this.#spoken = spoken;
    this.notice.hidden = true;
  }

  /** The one that is shown. */
  get moment() {
    return this.#moment;
  }

  /** @param {{clientX: number, clientY: number}} point @param {string} title
   * @param {{tracks: Tracks, track: number, time: number, slack: number}} [place] in a thread */
  show(point, title, place) {
    this.#draw = () => {
      const lines = [tipLine(title, "name"), ...(this.#moment ? describeMoment(this.#moment, place?.tracks) : [])];
      this.#spoken.textContent = lines.map((line) => line && line.textContent).join(" ");
      this.#isShown = true;
      showTooltip(point, lines);
    };
    if (!place) this.hide();
    const asked =
      place && question({ track: `${place.track}`, time: `${place.time}`, slack: `${place.slack}` }, SHAPE_KEYS);
    if (!asked || this.#asker.ask(asked)) this.#draw();
    else this.#moment = undefined;
  }

  hide() {
    this.#asker.rest();
    this.#moment = undefined;
    if (this.#isShown) hideTooltip();
    this.#isShown = false;
  }
}
