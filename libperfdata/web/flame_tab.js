// The flame graph of the selection. The program sends the boxes that are wide enough to draw.

import { address, flagBox } from "./address.js";
import { readBoxes, readFrames } from "./boxes.js";
import { make } from "./dom.js";
import { chooseFunction, question } from "./filter.js";
import { FlameGraph } from "./flame.js";
import { summary } from "./known.js";
import { Asker } from "./server.js";

/**
 * @typedef {object} TreeAnswer
 * @property {import("./server.js").Summary} summary
 * @property {import("./boxes.js").Graph} graph
 * @property {number[]} [wayToMatch] the keys from the root to the costliest match
 * @property {string | null} [match] its name
 */

/** @param {import("./address.js").Changes} more */
export function treeQuestion(more) {
  return question({ inverted: address.has("inverted"), search: address.get("search"), ...more });
}

/** @param {TreeAnswer} answer */
export function readTree({ graph, wayToMatch = [], match }) {
  const [{ topDown, bottomUp }] = graph.views;
  const root = readBoxes(graph, readFrames(graph), topDown.length ? topDown : bottomUp);
  return { graph, root, match: match ?? "", wayToMatch: wayToMatch.map((key) => key.toString(36)).join(".") };
}

/** A list ends a wait's stack at the waiter by default, and other reports do not.
 * @param {boolean} isList @returns {import("./address.js").Changes} */
export function stackFlags(isList) {
  return isList
    ? { "whole-stacks": address.has("whole-stacks") }
    : { "end-at-waiter": Boolean(summary.last?.endsAtWaiter) };
}

/** @returns {import("./commands.js").Command} */
export function treeCommand() {
  const inverted = address.has("inverted");
  return {
    prints: "The call tree",
    name: "report",
    flags: { [inverted ? "bottom-up" : "top-down"]: true, ...stackFlags(inverted) },
  };
}

export function invertedBox() {
  return flagBox("Inverted", "inverted", { focus: null, smaller: null, node: null, opened: null });
}

export class FlameTab {
  #flame = new FlameGraph("focus", (frame) => chooseFunction(frame?.fullName ?? ""));
  /** @type {ReturnType<typeof readTree> | undefined} */
  #tree;
  #sought = "";
  /** @type {Asker<TreeAnswer>} */
  asker = new Asker("tree", (answer) => {
    this.#tree = readTree(answer);
    this.#flame.show(this.#tree.graph, this.#tree.root);
    if (this.#sought !== (this.#sought = address.get("search"))) this.#flame.showMatch();
  });

  title = "Flame graph";
  focused = this.#flame.element;
  element = make("div", {}, this.focused, this.asker.notice);
  controls = [invertedBox(), flagBox("Root at bottom", "root-at-bottom"), this.#flame.reset, this.#flame.legend];

  constructor() {
    addEventListener("resize", () => this.element.hidden || this.update());
  }

  /** A zoom is drawn at once from the boxes at hand, and then again with the smaller ones. */
  update() {
    const detail = address.has("smaller") ? { levels: "1" } : { pixels: `${Math.ceil(innerWidth / 200) * 200}` };
    this.asker.ask(treeQuestion({ focus: address.get("focus"), levels: null, pixels: null, ...detail }));
    if (this.#tree) this.#flame.show(this.#tree.graph, this.#tree.root);
  }

  nextMatch() {
    if (!this.#flame.nextMatch() && this.#tree?.wayToMatch)
      address.go({ focus: this.#tree.wayToMatch, smaller: null, ...chooseFunction(this.#tree.match) });
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    return [
      {
        prints: "The flame graph, as a page to keep",
        name: "flamegraph",
        flags: { ...stackFlags(false), output: "flamegraph.html" },
      },
      treeCommand(),
    ];
  }
}
