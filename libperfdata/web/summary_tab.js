// What to look at first: the sentences of `perfdata summary`. Each finding leads to the tab that shows more.

import { offer } from "./address.js";
import { bindArrowsToButtons, make } from "./dom.js";
import { FILTER_KEYS, chooseFunction, question } from "./filter.js";
import { Asker } from "./server.js";

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} evidence
 * @property {string | null} advice
 * @property {string | null} function
 * @property {string[]} words the command that shows more, and its flags
 *
 * @typedef {{title: string | null, event: string, shape: {label: string, text: string}[], findings: Finding[]}} Overview
 */

/** A summary has its own way to name functions and to choose its events. */
const SUMMARY_KEYS = FILTER_KEYS.filter((key) => key !== "event" && key !== "full-names");

/** The button for the view that its command prints. @param {Finding} finding @param {string} event */
function offerMore({ words, function: name }, event) {
  const value = (/** @type {string} */ flag) => (words.includes(flag) ? words[words.indexOf(flag) + 1] : null);
  const chosen = { ...chooseFunction(name ?? value("--calls") ?? ""), event: value("--event") ?? event, focus: null };
  if (words[0] === "latency") return offer("Show the waits", { ...chosen, tab: "waits" });
  if (words[0] === "spans") return offer("Show the spans", { ...chosen, span: value("--span"), tab: "spans" });
  if (words.includes("--source")) return offer("Show its source", { ...chosen, tab: "source" });
  if (words.includes("--calls")) return offer("Show its callers", { ...chosen, tab: "functions" });
  if (words.includes("--bottom-up")) return offer("Show the callers", { ...chosen, inverted: true, tab: "tree" });
  const range = words.includes("--to") && { from: value("--from"), to: value("--to") };
  return offer("Show the flame graph", { ...chosen, ...range, tab: null });
}

export class SummaryTab {
  /** @type {Asker<{overview: Overview}>} */
  asker = new Asker("findings", ({ overview }) => this.#fill(overview));

  title = "Summary";
  focused = make("div", { class: "scroller findings", tabindex: "0", role: "region", "aria-label": "Summary" });
  element = make("div", {}, this.focused, this.asker.notice);
  /** @type {HTMLElement[]} */
  controls = [];

  constructor() {
    bindArrowsToButtons(this.focused);
  }

  /** @param {Overview} overview */
  #fill({ event, shape, findings }) {
    const items = findings.map((finding) =>
      make(
        "li",
        {},
        make("b", {}, finding.title),
        make("p", {}, `${finding.evidence} ${finding.advice ?? ""} `, offerMore(finding, event)),
      ),
    );
    this.focused.replaceChildren(
      make("dl", {}, ...shape.flatMap(({ label, text }) => [make("dt", {}, label), make("dd", {}, text)])),
      items.length
        ? make("ol", {}, ...items)
        : make("p", {}, "Nothing stands out. ", offer("Show the flame graph", { tab: null })),
    );
  }

  update() {
    this.asker.ask(question({ "end-at-waiter": null }, SUMMARY_KEYS));
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    return [{ prints: "The summary", name: "summary", keys: SUMMARY_KEYS }];
  }
}
