// Two ranges of time or two sets of runs: the verdict of `perfdata diff`, and its differential graph.

import { address, chooser, flagBox } from "./address.js";
import { readBoxes, readFrames } from "./boxes.js";
import { button, make } from "./dom.js";
import { STACK_KEYS, THREAD_KEYS, chooseFunction, question, readSpan, spanChanges } from "./filter.js";
import { FlameGraph } from "./flame.js";
import { seconds } from "./format.js";
import { findRuns, runPicker } from "./heading.js";
import { Asker } from "./server.js";

/** @typedef {import("./heading.js").Runs} Runs */

const SIDES = ["base", "head"];
const DIFF_KEYS = [...STACK_KEYS, ...THREAD_KEYS, "cpu", "shares"];

/** @param {string} side */
function rangeButton(side) {
  const element = button("", () =>
    address.go({ ...spanChanges(readSpan(), `${side}-`), ...spanChanges(undefined), "compare-focus": null }),
  );
  element.title = `Make the selected range the ${side}`;
  address.follow(() => {
    const [from, to] = readSpan(`${side}-`) ?? [];
    const range =
      to === undefined ? "" : `${seconds(from ?? 0)} s to ${to < Infinity ? `${seconds(to)} s` : "the end"}`;
    element.textContent = readSpan() || !range ? `Use the selection as ${side}` : `${side}: ${range}`;
    element.disabled = !readSpan();
  });
  return element;
}

/** @param {string} side @param {Runs[]} runs */
function sidePicker(side, runs) {
  const select = runPicker(`Runs of the ${side}`, runs, `Choose the ${side}`);
  select.onchange = () => {
    const { label = null, tag = null } = runs[select.selectedIndex - 1];
    address.go({ [`${side}-label`]: label, [`${side}-tag`]: tag, "compare-focus": null });
  };
  address.follow(
    () => (select.selectedIndex = 1 + findRuns(runs, address.get(`${side}-label`), address.get(`${side}-tag`))),
  );
  return select;
}

export class CompareTab {
  #flame = new FlameGraph("compare-focus", ({ fullName }) => chooseFunction(fullName));
  #verdict = make("div", { class: "scroller prose", tabindex: "0", role: "region", "aria-label": "Verdict" });
  /** @type {{graph: import("./boxes.js").Graph, root: import("./boxes.js").Box} | undefined} */
  #tree;
  #ranges = make("span", { class: "group" }, ...SIDES.map(rangeButton));
  #pickers;
  #heading;
  #hasRuns;
  /** @type {Asker<{markup: string, graph: import("./boxes.js").Graph}>} */
  asker = new Asker("comparison", ({ markup, graph }) => {
    this.#verdict.innerHTML = markup; // the program has escaped the names in it
    this.#tree = { graph, root: readBoxes(graph, readFrames(graph), graph.views[0].topDown) };
    this.#draw();
  });

  title = "Compare";
  focused = this.#flame.element;
  element = make(
    "div",
    { class: "split" },
    make("div", { class: "covered wide" }, this.focused),
    this.#verdict,
    this.asker.notice,
  );

  /** @param {Runs[]} runs @param {import("./heading.js").Heading} heading */
  constructor(runs, heading) {
    const subject = chooser("What to compare", "compare", { "": "Two ranges", runs: "Two sets of runs" });
    this.#heading = heading;
    this.#hasRuns = runs.length > 1;
    subject.hidden = !this.#hasRuns;
    this.#pickers = make("span", { class: "group" }, ...SIDES.map((side) => sidePicker(side, runs)));
    this.controls = [
      subject,
      this.#ranges,
      this.#pickers,
      flagBox("By shares", "shares"),
      chooser("Colour", "colour", { "": "Colour by change", evidence: "Colour by evidence" }),
      this.#flame.reset,
      this.#flame.legend,
    ];
  }

  /** The flags of the event and of each side, or undefined while a side is not chosen. */
  #sides() {
    const [ofRuns, { summary }] = [address.has("compare"), this.#heading];
    const keys = SIDES.map((side) => (ofRuns ? ["label", "tag"] : ["from", "to"]).map((key) => `${side}-${key}`));
    const label = !ofRuns && this.#hasRuns && `${summary?.recording}`;
    if (!keys.every((side) => side.some(address.has)) || !summary) return undefined;
    return {
      event: address.get("event") || summary.event,
      "base-label": label,
      "head-label": label,
      ...Object.fromEntries(keys.flat().map((key) => [key, address.get(key)])),
    };
  }

  update() {
    const sides = this.#sides();
    this.#ranges.hidden = address.has("compare");
    this.#pickers.hidden = !address.has("compare");
    if (!sides)
      this.asker.rest(
        address.has("compare")
          ? "Choose the runs of the base and of the head."
          : "Select a range in the timeline and use it as the base. Then select another, and use it as the head.",
      );
    else if (this.asker.ask(question(sides, DIFF_KEYS))) this.#draw();
  }

  #draw() {
    if (this.#tree) this.#flame.show(this.#tree.graph, this.#tree.root, !address.has("colour"));
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    const flags = this.#sides();
    return flags
      ? [
          { prints: "The verdict", name: "diff", flags, keys: DIFF_KEYS },
          {
            prints: "The verdict and the graph, as a page to keep",
            name: "diff",
            keys: DIFF_KEYS,
            flags: { ...flags, format: "html", output: "diff.html" },
          },
        ]
      : [];
  }
}
