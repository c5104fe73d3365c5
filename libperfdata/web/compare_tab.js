// Two ranges of time or two sets of runs: the verdict of `perfdata diff`, and its differential graph.

import { address, chooser, flagBox } from "./address.js";
import { readBoxes, readFrames } from "./boxes.js";
import { button, make } from "./dom.js";
import { STACK_KEYS, chooseFunction, question, readSpan, spanChanges } from "./filter.js";
import { FlameGraph } from "./flame.js";
import { seconds } from "./format.js";
import { viewPicker } from "./heading.js";
import { runs, summary } from "./known.js";
import { RunPicker, allRuns, oneRun } from "./runs.js";
import { Asker, Shared } from "./server.js";

const SIDES = ["base", "head"];
const DIFF_KEYS = [...STACK_KEYS, "comm", "cpu", "shares"];

function comparesRuns() {
  return allRuns.length > 1 && address.get("compare") !== "ranges";
}

function baseChoice() {
  return { label: address.get("base-label"), tags: address.all("base-tag") };
}

function hasBase() {
  return ["base-label", "base-tag"].some(address.has);
}

/** A diff takes all the runs of a label, where a report takes the last. */
function choiceInView() {
  if (address.has("sum") || allRuns.length < 2) return { label: address.get("recording"), tags: address.all("tag") };
  return runs.value && oneRun(runs.value.ids[0]);
}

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

function basePicker() {
  const base = new Shared(
    "runs",
    () => hasBase() && question({ recording: baseChoice().label, tag: baseChoice().tags, sum: true }, []),
    (/** @type {import("./known.js").RunsAnswer} */ { ids }) => ids,
  );
  const picker = new RunPicker("Runs of the base", ({ label, tags }) =>
    address.go({ "base-label": label, "base-tag": tags, "compare-focus": null }),
  );
  address.follow(() => picker.show(baseChoice(), base.value, "Choose runs"));
  return make("span", { class: "group" }, "Base", picker.element, base.notice);
}

export class CompareTab {
  #flame = new FlameGraph("compare-focus", (frame) => chooseFunction(frame?.fullName ?? ""));
  #verdict = make("div", { class: "scroller prose", tabindex: "0", role: "region", "aria-label": "Verdict" });
  /** @type {{graph: import("./boxes.js").Graph, root: import("./boxes.js").Box} | undefined} */
  #tree;
  #ranges = make("span", { class: "group" }, ...SIDES.map(rangeButton));
  #pickers = make("span", { class: "group" }, basePicker(), "Head", viewPicker("Runs of the head"));
  #note = make("p", { class: "warning" });
  #sought = "";
  /** @type {Asker<{markup: string, graph: import("./boxes.js").Graph}>} */
  asker = new Asker("comparison", ({ markup, graph }) => {
    this.#verdict.innerHTML = markup; // the program has escaped the names in it
    this.#tree = { graph, root: readBoxes(graph, readFrames(graph), graph.views[0].topDown) };
    this.#draw();
    if (this.#sought !== (this.#sought = address.get("search"))) this.#flame.showMatch();
  });

  title = "Compare";
  focused = this.#flame.element;
  element = make(
    "div",
    { class: "split compare" },
    make("div", { class: "covered wide" }, this.focused, this.#note),
    this.#verdict,
    this.asker.notice,
  );

  constructor() {
    const subject = chooser("What to compare", "compare", { "": "Two sets of runs", ranges: "Two ranges" });
    subject.hidden = allRuns.length < 2;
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

  /** The head's runs are those in view, so the other tabs show them. Ids of threads hold only within a run.
   * Returns undefined while a side is not chosen or not known. */
  #flags() {
    const [head, ofRuns] = [choiceInView(), comparesRuns()];
    const base = ofRuns ? baseChoice() : head;
    const ranges = SIDES.map((side) => [`${side}-from`, `${side}-to`]);
    const event = address.get("event") || (!ofRuns && summary.last?.event);
    if (!head || !base || event === undefined || !(ofRuns ? hasBase() : ranges.every((keys) => keys.some(address.has))))
      return undefined;
    return {
      event,
      "base-label": base.label,
      "base-tag": base.tags,
      "head-label": head.label,
      "head-tag": head.tags,
      ...Object.fromEntries(
        (ofRuns ? ["from", "to"] : [...ranges.flat(), "pid", "tid"]).map((key) => [key, address.all(key)]),
      ),
    };
  }

  update() {
    const [flags, ofRuns] = [this.#flags(), comparesRuns()];
    [this.#ranges.hidden, this.#pickers.hidden] = [ofRuns, !ofRuns];
    this.#note.textContent =
      ofRuns && ["pid", "tid"].some(address.has)
        ? "All threads are compared, since each run has its own ids. The step comm chooses threads by name."
        : "";
    if (!flags)
      this.asker.rest(
        ofRuns
          ? "Choose the runs of the base. Those of the head are the ones that the other tabs show."
          : "Select a range in the timeline and use it as the base. Then select another, and use it as the head.",
      );
    else if (this.asker.ask(question({ ...flags, search: address.get("search") }, DIFF_KEYS))) this.#draw();
  }

  nextMatch() {
    this.#flame.nextMatch();
  }

  #draw() {
    if (this.#tree) this.#flame.show(this.#tree.graph, this.#tree.root, !address.has("colour"));
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    const flags = this.#flags();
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
