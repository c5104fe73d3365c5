// Asking the program. Each part of the page has its own asker, whose new question withdraws its old one.

import { make } from "./dom.js";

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
 * @property {string | null} advice why it is empty
 *
 * @typedef {string | [string] | null} Cell of a row from SQL. A number is its digits in a list.
 * @typedef {{columns: string[], rows: Cell[][], hasMore: boolean}} SqlAnswer
 */

/** @param {string} question a topic and its parameters @param {AbortSignal} [signal] */
export async function fetchAnswer(question, signal) {
  const response = await fetch(question, { signal }).catch(() => {
    throw new Error("perfdata view is no longer running. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The rows of one of the page's own queries, as text. @param {string} sql */
export async function fetchRows(sql) {
  /** @type {SqlAnswer} */
  const { rows } = await fetchAnswer(`sql?${new URLSearchParams({ sql })}`);
  return rows.map((row) => row.map((cell) => `${cell ?? ""}`));
}

/** Why a selection has nothing to show, or "". @param {Summary} summary */
export function emptiness({ samples, advice }) {
  return samples ? "" : `No samples are selected${advice ? `: ${advice}` : ""}.`;
}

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

  /** @param {string} topic @param {(answer: Answer) => string | void} take returns why the answer is empty */
  constructor(topic, take) {
    this.#topic = topic;
    this.#take = take;
  }

  /** Returns whether the last answer is already that to this question. @param {URLSearchParams} parameters */
  ask(parameters) {
    const question = `${this.#topic}?${parameters}`;
    if (question !== this.#question) this.#fetch(question);
    return this.#hasAnswer;
  }

  /** Withdraws the question. @param {string} text is said in place of an answer */
  rest(text = "") {
    this.#pending?.abort();
    [this.#question, this.#hasAnswer] = ["", false];
    this.#say(text, "empty");
  }

  /** Withdraws the question if it is still open, as when its part of the page is hidden. */
  withdraw() {
    if (!this.#hasAnswer) this.rest();
  }

  /** @param {string} question */
  async #fetch(question) {
    this.rest();
    const { signal } = (this.#pending = new AbortController());
    this.#question = question;
    this.#say("Loading…", "loading");
    const answer = await fetchAnswer(question, signal).catch((error) => error);
    if (signal.aborted) return;
    if (answer instanceof Error) {
      this.#say(
        answer.message.replace(/^./, (letter) => letter.toUpperCase()),
        "wrong",
      );
      return;
    }
    this.#hasAnswer = true;
    const text = this.#take(answer) ?? "";
    if (this.#question === question) this.#say(text, "empty");
  }

  /** @param {string} text @param {"loading" | "empty" | "wrong"} state */
  #say(text, state) {
    this.notice.textContent = text;
    this.notice.className = `notice ${state}`;
    this.notice.ariaBusy = `${state === "loading"}`;
  }
}
