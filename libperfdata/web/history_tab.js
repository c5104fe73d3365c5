// Where costs changed in a history of runs: the table and the plots of `perfdata trend`. A change leads to the
// comparison of the runs before and after it, and a dot to its run.

import { address, chooser } from "./address.js";
import { bindArrowsToButtons, make } from "./dom.js";
import { STACK_KEYS, chooseFunction, question } from "./filter.js";
import { BY_DATE, allRuns, oneRun, orderKey, orderKeys, runSets, viewChanges } from "./runs.js";
import { Asker } from "./server.js";

const FEWEST_RUNS = 6;
const TREND_KEYS = [...STACK_KEYS, "event", "comm"];

/** The first is the default: the largest label's runs, since labels keep branches and programs apart. */
const HISTORIES = runSets
  .filter(({ count }) => count >= FEWEST_RUNS)
  .sort(
    (a, b) => Number(Boolean(b.label)) - Number(Boolean(a.label)) || b.count - a.count || a.tags.length - b.tags.length,
  );

export const hasHistory = HISTORIES.length > 0;

/** Whether it is what the database is for. The runs of one comparison have two labels, and no tag to order them. */
export const isHistory =
  hasHistory && (orderKeys.length > 0 || allRuns.every(({ label }) => label === allRuns[0].label));

/** @param {import("./runs.js").Choice} set */
function nameOf({ label, tags }) {
  return label || tags[0] || "*";
}

function chosenHistory() {
  return HISTORIES.find((set) => nameOf(set) === address.get("history")) ?? HISTORIES[0] ?? { label: "", tags: [] };
}

export class HistoryTab {
  /** @type {Asker<{markup: string}>} */
  asker = new Asker("trend", ({ markup }) => {
    this.focused.innerHTML = markup; // the program has escaped the names in it
  });

  title = "History";
  focused = make("div", { class: "scroller prose history", tabindex: "0", role: "region", "aria-label": "History" });
  element = make("div", {}, this.focused, this.asker.notice);
  controls = [
    chooser(
      "Runs of the history",
      "history",
      Object.fromEntries(HISTORIES.map((set, i) => [i ? nameOf(set) : "", set.text])),
    ),
    chooser(
      "Order of the runs",
      "order-by",
      Object.fromEntries(
        [...orderKeys, BY_DATE].map((key, i) => [i ? key : "", key === BY_DATE ? "By date" : `By ${key}`]),
      ),
    ),
    make("span", { class: "faint" }, "Click a change to compare the runs before and after it, or a dot to see its run"),
  ];

  constructor() {
    this.focused.onclick = ({ target }) => {
      /** @type {HTMLElement | null} */
      const link = /** @type {HTMLElement} */ (target).closest("[data-base], [data-run]");
      if (link) this.#follow(link.dataset);
    };
    bindArrowsToButtons(this.focused);
  }

  /** @param {DOMStringMap} link */
  #follow({ base = "", head = "", function: name = "", run }) {
    const { label, tags } = chosenHistory();
    if (run) address.go({ ...viewChanges(oneRun(Number(run)), false), tab: null });
    else
      address.go({
        ...viewChanges({ label, tags: [...tags, head] }, true),
        ...chooseFunction(name === "[unknown]" ? "" : name),
        "base-label": label,
        "base-tag": [...tags, base],
        tab: "compare",
        compare: null,
      });
  }

  #flags() {
    const { label, tags } = chosenHistory();
    return { recording: label, tag: tags, "order-by": orderKey() };
  }

  update() {
    this.asker.ask(question(this.#flags(), TREND_KEYS));
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    const flags = this.#flags();
    return [
      { prints: "The changes", name: "trend", keys: TREND_KEYS, flags },
      {
        prints: "The plots, as a page to keep",
        name: "trend",
        keys: TREND_KEYS,
        flags: { ...flags, output: "trend.html" },
      },
    ];
  }
}
