// The top of the page: the runs and the event, how much is selected, and what to be careful of.

import { address, changed, offer } from "./address.js";
import { bindKeys, byId, make } from "./dom.js";
import { RECORDING_KEYS } from "./filter.js";
import { amount, counted, percent } from "./format.js";
import { runs, summary } from "./known.js";
import { RunPicker, allRuns, viewChanges } from "./runs.js";
import { Asker, fetchAnswer, remedies, sentence } from "./server.js";

/** As for the program's own warnings. */
const WORTH_A_WARNING = 0.02;

const MEANINGS = new Map([
  ["off-cpu", "waits"],
  ["wall", "running and waiting"],
  ["elapsed", "the critical path"],
  ["resident", "memory at the peak"],
  ["resident-at-end", "memory never freed"],
]);

/** The event stays only if the other runs have it. @param {string} name */
export function viewPicker(name) {
  const picker = new RunPicker(name, async (choice, areSeveral) => {
    const changes = viewChanges(choice, areSeveral);
    picker.element.ariaBusy = "true";
    /** @type {Partial<import("./known.js").RunsAnswer>} */
    const { events } = address.has("event")
      ? await fetchAnswer("runs", changed(new URLSearchParams(), changes)).catch(() => ({}))
      : {};
    const event = summary.last?.event ?? "";
    address.go({ ...changes, event: Boolean(events?.includes(event)) && event });
    picker.element.ariaBusy = "false";
  });
  address.follow(() => {
    if (picker.element.ariaBusy !== "true" || !runs.value)
      picker.show({ label: address.get("recording"), tags: address.all("tag") }, runs.value?.ids, "Choose runs");
    picker.element.hidden = allRuns.length < 2 && (Boolean(runs.last) || !RECORDING_KEYS.some(address.has));
  });
  return picker.element;
}

function eventPicker() {
  const select = make("select", { "aria-label": "Event", autocomplete: "off", title: "Key: e" });
  let listed = "";
  select.onchange = () => address.go({ event: select.value, focus: null, smaller: null });
  bindKeys(document.body, { e: () => select.focus() });
  address.follow(() => {
    const shown = summary.value?.event ?? (address.get("event") || (summary.last?.event ?? ""));
    const names = [...new Set([...(runs.last?.events ?? []), shown])].filter(Boolean);
    if (listed !== (listed = `${names}`))
      select.replaceChildren(
        ...names.map((value) =>
          make("option", { value }, MEANINGS.has(value) ? `${value}: ${MEANINGS.get(value)}` : value),
        ),
      );
    select.value = shown;
  });
  return select;
}

/** @param {import("./server.js").Summary} shown @returns {(string | Node)[]} */
function describeMatches({ matched, period, isFound, searchProblem, endsAtWaiter }) {
  if (matched) return [`${percent(matched, period)} matches`];
  if (isFound && endsAtWaiter)
    return ["No match above the waiter ", offer("Show whole stacks", { "whole-stacks": true })];
  if (isFound) return ["No match in the selection"];
  return [searchProblem ? `No match; as a regular expression: ${searchProblem}` : "No match"];
}

function showSummary() {
  const shown = summary.value;
  if (!shown) {
    byId("matched").replaceChildren();
    return;
  }
  const { samples, period, eventPeriod, unit, recordings, advice, caveat } = shown;
  byId("summary").textContent = byId("summary").title = [
    counted(samples, "sample"),
    amount(period, unit),
    ...(period < eventPeriod ? [`${percent(period, eventPeriod)} of all`] : []),
    ...(recordings > 1 ? [`${recordings} recordings`] : []),
  ].join(" · ");
  byId("matched").replaceChildren(...(address.get("search") ? describeMatches(shown) : []));
  byId("matched").title = byId("matched").textContent;
  byId("advice").replaceChildren(...(advice ? [`${sentence(advice)}. `, ...remedies(advice)] : []));
  byId("caveat").textContent = byId("caveat").title = sentence(caveat ?? "");
}

/** @param {import("./server.js").SqlAnswer} answer */
function fillHealth({ rows }) {
  const [first, ...others] = rows.map(([detail, remedy]) => `${detail}; ${remedy}`);
  byId("health").hidden = !first;
  byId("health").replaceChildren(
    make("summary", {}, make("b", {}, counted(rows.length, "warning")), ` ${first}`),
    ...others.map((text) => make("p", {}, text)),
  );
}

/** @param {number[]} ids */
function healthSql(ids) {
  return `
    SELECT detail || iif(sum(impact) > 1.5 * max(impact + (problem = 'lost')),
      ' (the largest of ' || count(*) || ' such problems)', ''), remedy
    FROM health WHERE recording_id IN (${ids})
    GROUP BY remedy HAVING sum(impact) >= ${WORTH_A_WARNING * ids.length} ORDER BY sum(impact) DESC`;
}

export function startHeading() {
  const health = new Asker("sql", fillHealth);
  /** @type {import("./server.js").Summary | undefined} */
  let shown;
  byId("pickers").append(viewPicker("Recordings"), eventPicker(), runs.notice, health.notice);
  byId("summary").after(summary.notice);
  address.follow(() => {
    if (shown !== (shown = summary.value)) showSummary();
    if (runs.value) health.ask(new URLSearchParams({ sql: healthSql(runs.value.ids) }));
  });
}
