// What the program has said of the address, where several parts of the page need it. Each is held here alone.

import { address } from "./address.js";
import { RECORDING_KEYS, SHAPE_KEYS, THREAD_KEYS, question, spanChanges } from "./filter.js";
import { readWindow } from "./ranges.js";
import { Shared } from "./server.js";
import { Tracks } from "./tracks.js";

/**
 * @typedef {object} RunsAnswer
 * @property {number[]} ids
 * @property {string[]} events those of the last, with those that can be worked out from them
 * @property {boolean} hasWaits
 * @property {boolean} hasCalls
 * @property {boolean} hasSpans
 * @property {boolean} hasTimes
 */

/** The runs in view. */
export const runs = new Shared(
  "runs",
  () => address.pick(RECORDING_KEYS),
  (/** @type {RunsAnswer} */ answer) => answer,
);

export const summary = new Shared(
  "summary",
  () => question({ search: address.get("search") }),
  (/** @type {{summary: import("./server.js").Summary}} */ answer) => answer.summary,
);

export function showsTime() {
  return runs.last?.hasTimes !== false && address.get("time") !== "none" && address.get("tab") !== "history";
}

export const tracks = new Shared(
  "tracks",
  () => runs.value?.hasTimes && showsTime() && question({}, SHAPE_KEYS),
  (/** @type {import("./tracks.js").TracksAnswer} */ answer) => new Tracks(answer),
);

/** The time that is on the screen, as the flags of a command. */
export function windowFlags() {
  return spanChanges(address.has("window") && tracks.value ? readWindow(tracks.value.end) : undefined);
}

/** Which tracks the filter chooses, and what each cost in the time that is on the screen. */
export const threads = new Shared(
  "threads",
  () => tracks.value && question(windowFlags(), [...SHAPE_KEYS, ...THREAD_KEYS]),
  (/** @type {{costs: number[], chosen: number[]}} */ { costs, chosen }) => ({
    of: tracks.value,
    costs,
    chosen: new Set(chosen),
  }),
);

/** None if the filter names no thread, or while that is not known. */
export function chosenTracks() {
  const chosen = threads.last?.of === tracks.value ? threads.last?.chosen : undefined;
  return [...(chosen ?? [])].flatMap((number) => tracks.value?.byNumber.get(number) ?? []);
}
