// Asking the program. Each part of the page has its own asker, whose new question withdraws its old one.

import { address, offer, without } from "./address.js";
import { byId, make } from "./dom.js";
import { abridged } from "./format.js";

/**
 * @typedef {object} Summary of a selection
 * @property {string} unit
 * @property {number} recording
 * @property {number} recordings how many were summed
 * @property {string} event
 * @property {number} samples
 * @property {number} period
 * @property {number} eventPeriod without the filter
 * @property {number} matched the cost under the functions that the search matches
 * @property {boolean} isFound some function matches, if not in the selection
 * @property {string} searchProblem why the search is no regular expression
 * @property {boolean} endsAtWaiter
 * @property {string[]} parts the recorded events that make it up
 * @property {string | null} advice on a pattern that matches nothing
 * @property {string | null} caveat
 *
 * @typedef {string | [string] | null} Cell of a row from SQL. A number is its digits in a list.
 * @typedef {{columns: string[], rows: Cell[][], hasMore: boolean}} SqlAnswer
 */

/** That of the database, which all answers on the page are of. */
let version = "";
/** @type {Set<Promise<void>>} */
const openQuestions = new Set();

/** If the database has changed, the page is sent "outdated" and starts again.
 * @param {string} topic @param {AbortSignal} [signal] */
export async function fetchAnswer(topic, parameters = new URLSearchParams(), signal = undefined) {
  const response = await fetch(`${topic}?${version && `version=${version}&`}${parameters}`, { signal }).catch(() => {
    throw new Error("perfdata view is no longer running. Start it again, and open the address that it prints.");
  });
  if (response.status === 409) {
    dispatchEvent(new Event("outdated"));
    return new Promise(() => address.reload());
  }
  if (!response.ok) throw new Error(await response.text());
  const answer = await response.json();
  version = answer.version;
  return answer;
}

/** The rows of a query that the page starts with, as text. @param {string} sql */
export async function fetchRows(sql) {
  /** @type {SqlAnswer} */
  const { rows } = await fetchAnswer("sql", new URLSearchParams({ sql })).catch(failToStart);
  return rows.map((row) => row.map((cell) => `${cell ?? ""}`));
}

/** For what the page cannot do without. @param {Error} error @returns {Promise<never>} */
export function failToStart({ message }) {
  byId("starting").replaceWith(make("p", { class: "notice wrong", role: "status" }, sentence(message)));
  return new Promise(() => {});
}

/** Waits until what is on the screen is that of the address. */
export async function allAnswers() {
  while (openQuestions.size) await Promise.all(openQuestions);
}

/** @param {string} text */
export function sentence(text) {
  return text.replace(/^./, (letter) => letter.toUpperCase());
}

/** Buttons that remove what a message blames, by its flag or by its quoted value. @param {string} message */
export function remedies(message) {
  const flags = message.match(/(?<=--)[a-z-]+/g) ?? [];
  const isQuoted = (/** @type {string} */ value) => message.includes(`'${value}'`);
  return address
    .entries()
    .filter(([key]) => !["function", "calls", "search", "sql", "draft", "tab", "threads"].includes(key))
    .filter(
      ([key, value]) => isQuoted(value) || (flags.some((flag) => flag === key) && !address.all(key).some(isQuoted)),
    )
    .map(([key, value]) => offer(`Remove ${key} ${abridged(value, 40)}`.trim(), without(key, value)));
}

/** @typedef {string | (string | Node)[]} Notice some words, and maybe the buttons that help */

/** @template Answer */
export class Asker {
  #question = "";
  #hasAnswer = false;
  /** @type {AbortController | undefined} */
  #pending;
  #topic;
  #take;

  /** Says that it is loading, or why there is nothing to see. It covers its parent. */
  notice = make("p", { class: "notice", role: "status" });

  /** @param {string} topic @param {(answer: Answer) => Notice | void} take returns why the answer is empty */
  constructor(topic, take) {
    this.#topic = topic;
    this.#take = take;
  }

  /** Returns whether the last answer is already that to this question. @param {URLSearchParams} parameters */
  ask(parameters) {
    const question = `${this.#topic}?${parameters}`;
    if (question === this.#question) return this.#hasAnswer;
    const asking = this.#fetch(question, parameters).finally(() => openQuestions.delete(asking));
    openQuestions.add(asking);
    return false;
  }

  /** Withdraws the question. @param {Notice} text is said in place of an answer */
  rest(text = "") {
    this.#pending?.abort();
    [this.#question, this.#hasAnswer] = ["", false];
    this.#say(text, "empty");
  }

  /** Withdraws the question if it is still open, as when its part of the page is hidden. */
  withdraw() {
    if (!this.#hasAnswer) this.rest();
  }

  /** @param {string} question @param {URLSearchParams} parameters */
  async #fetch(question, parameters) {
    this.rest();
    const { signal } = (this.#pending = new AbortController());
    this.#question = question;
    this.#say("Loading…", "loading");
    const answer = await fetchAnswer(this.#topic, parameters, signal).catch((error) => error);
    if (signal.aborted) return;
    if (answer instanceof Error) {
      this.#say([sentence(answer.message), ...remedies(answer.message)], "wrong");
      return;
    }
    this.#hasAnswer = true;
    this.#say("", "empty");
    const text = this.#take(answer) ?? "";
    if (this.#question === question) this.#say(text, "empty");
  }

  /** @param {Notice} text @param {"loading" | "empty" | "wrong"} state */
  #say(text, state) {
    const [words, ...buttons] = [text].flat();
    this.notice.replaceChildren(...(words ? [words] : []), ...(buttons.length ? [make("span", {}, ...buttons)] : []));
    this.notice.className = `notice ${state}`;
    this.notice.ariaBusy = `${state === "loading"}`;
  }
}

/** An answer that several parts of the page use. It follows the address, and they are told when it comes.
 * @template Answer, Value */
export class Shared {
  /** @type {Value | undefined} It may be that to an earlier question. */
  last;
  #isCurrent = false;

  /** @param {string} topic @param {() => URLSearchParams | false | undefined} parameters false while nothing needs it
   * @param {(answer: Answer) => Value} read */
  constructor(topic, parameters, read) {
    const asker = new Asker(topic, (/** @type {Answer} */ answer) => {
      this.last = read(answer);
      address.refresh();
    });
    this.notice = asker.notice;
    address.follow(() => {
      const asked = parameters();
      if (!asked) asker.withdraw();
      this.#isCurrent = asked ? asker.ask(asked) : false;
    });
  }

  get value() {
    return this.#isCurrent ? this.last : undefined;
  }
}
