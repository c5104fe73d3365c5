// The filter that the address holds. Its keys and values are the program's flags.

import { address, changed } from "./address.js";
import { seconds } from "./format.js";
import { failToStart, fetchAnswer } from "./server.js";

/** @typedef {[number, number]} Span in nanoseconds since the first sample */

/** What the program was started with, and its tables of filters and keys. @type {import("./commands.js").About} */
export const about = await fetchAnswer("about").catch(failToStart);

/** The address that the program printed has no state yet. */
export const isFirstVisit = !location.href.includes("#");

if (isFirstVisit)
  for (const [key, value] of about.filter) address.amend({ [key]: value ? [...address.all(key), value] : true });

const LONGEST_RANGE = 65536;

/** @param {boolean} narrows */
const steps = (narrows) => about.filters.filter((row) => row.isStep && row.narrows === narrows).map(({ name }) => name);

export const RECORDING_KEYS = ["recording", "tag", "sum"];
export const STACK_KEYS = [...steps(false), "full-names"];
export const THREAD_KEYS = ["pid", "tid", "comm"];
/** A change to the others is answered from what the program has already loaded. */
export const SHAPE_KEYS = [...RECORDING_KEYS, "event", ...STACK_KEYS];
export const FILTER_KEYS = [...SHAPE_KEYS, ...steps(true)];

/** The filter, and some more. In every part of the page, a wait's stack ends where it does in a report's list.
 * @param {import("./address.js").Changes} more */
export function question(more = {}, keys = FILTER_KEYS) {
  return changed(address.pick(keys), { "end-at-waiter": !address.has("whole-stacks"), ...more });
}

/** @param {string} prefix of the keys "from" and "to" @returns {Span | undefined} */
export function readSpan(prefix = "") {
  const [from, to] = ["from", "to"].map((key) => Math.round(1e9 * Number(address.get(prefix + key))));
  return from > 0 || to > 0 ? [from || 0, to || Infinity] : undefined;
}

/** @param {Span | undefined} span @param {string} prefix */
export function spanChanges(span, prefix = "") {
  const [from, to] = (span ?? [0, 0]).map((time) => time > 0 && time < Infinity && seconds(time));
  return { [`${prefix}from`]: from, [`${prefix}to`]: to };
}

/** A pattern for a name as the page has it, with its hidden characters spelled out. @param {string} name */
export function patternOf(name) {
  return name.replace(/(\\x[0-9a-f]{2})+/g, "*");
}

/** The one way to choose a function, or none. What a part adds, such as the line, lasts until the next choice.
 * @param {string} name a full one @returns {import("./address.js").Changes} */
export function chooseFunction(name) {
  return { function: patternOf(name), line: null, node: null, calls: null };
}

/** @param {string | undefined} name */
export function isChosenFunction(name) {
  return patternOf(name ?? "") === address.get("function");
}

/** As the flags take them: "7,10-13". @param {number[]} numbers */
export function numberList(numbers) {
  const all = new Set(numbers);
  /** @type {[number, number][]} */
  const ranges = [];
  for (const number of [...all].sort((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last && last[1] === number - 1 && number - last[0] < LONGEST_RANGE) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}
