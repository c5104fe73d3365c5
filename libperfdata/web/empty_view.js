// What stands in place of a tab while no sample is selected: why, and the steps that help.

import { address, offer, without } from "./address.js";
import { make } from "./dom.js";
import { about } from "./filter.js";
import { abridged } from "./format.js";
import { runs, summary } from "./known.js";
import { Asker } from "./server.js";
import { describeDelay, waitsQuestion } from "./waits_tab.js";

const WORDS = "No samples are selected.";

function removals() {
  const steps = about.filters.filter(({ isStep, name }) => isStep && address.has(name)).map(({ name }) => name);
  const [times, threads] = [
    ["from", "to"],
    ["pid", "tid", "comm"],
  ];
  /** @param {string} text @param {string[]} keys */
  const freeing = (text, keys) =>
    keys.some(address.has) ? [offer(text, Object.fromEntries(keys.map((key) => [key, null])))] : [];
  return [
    ...freeing("Select all time", times),
    ...freeing("Select all threads", threads),
    ...[...address.pick(steps.filter((key) => ![...times, ...threads].includes(key)))].map(([key, value]) =>
      offer(`Remove ${key} ${abridged(value, 40)}`.trim(), without(key, value)),
    ),
  ];
}

/** @param {import("./waits_tab.js").Delay[]} rows @returns {import("./server.js").Notice} */
function explain(rows) {
  const delay = rows.find(({ kind }) => kind === "worst") ?? rows.find(({ rank }) => rank);
  if (!delay) return [WORDS, ...removals()];
  return [
    make("span", {}, `${WORDS} The threads were waiting:`, describeDelay(delay)),
    offer("List the waits", { tab: "waits" }),
    offer("Show their stacks", { event: "off-cpu" }),
    ...removals(),
  ];
}

/** @param {() => boolean} isNeeded whether the tab that is shown is one of samples */
export function emptyView(isNeeded) {
  const asker = new Asker("latency", (/** @type {{rows: import("./waits_tab.js").Delay[]}} */ { rows }) =>
    explain(rows),
  );
  /** @type {import("./server.js").Summary | false | undefined} */
  let shown;
  address.follow(() => {
    const empty = isNeeded() && summary.value?.samples === 0 && runs.value && summary.value;
    if (shown === (shown = empty)) return;
    if (!empty) asker.rest();
    else if (
      runs.value?.hasWaits &&
      runs.value.ids.length === 1 &&
      !["where", "weight"].some(address.has) &&
      empty.event !== "off-cpu"
    )
      asker.ask(waitsQuestion({ limit: "1", worst: "1" }));
    else asker.rest(explain([]));
  });
  asker.notice.id = "empty";
  return asker.notice;
}
