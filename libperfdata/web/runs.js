// The runs of the database, and the control that chooses one, a set or a range of them.

import { address } from "./address.js";
import { make } from "./dom.js";
import { counted } from "./format.js";
import { fetchRows } from "./server.js";

/**
 * @typedef {{id: number, label: string, date: string, tags: Map<string, string>}} Run
 * @typedef {{label: string, tags: string[]}} Choice as the flags take it
 * @typedef {Choice & {heading: string, text: string, count: number}} RunSet
 */

/** Those that `perfdata compare` gives say nothing of a build. */
const OWN_TAGS = ["pair", "comparison"];

/** The newest first. @type {Run[]} */
export const allRuns = (
  await fetchRows(`
    SELECT id, label, date, (SELECT json_group_array(json_array(key, value)) FROM tags WHERE recording_id = id)
    FROM recordings ORDER BY id DESC`)
).map(([id, label, date, tags]) => ({ id: Number(id), label, date, tags: readTags(tags) }));

/** Very long ones are cut short, and left out. @param {string} json @returns {Map<string, string>} */
function readTags(json) {
  /** @type {[string, string][]} */
  const tags = json.endsWith("]") ? JSON.parse(json.replaceAll(/\\x(?=[0-9a-f]{2})/g, "\\\\x")) : [];
  return new Map(tags.filter(([key]) => !OWN_TAGS.includes(key)));
}

/** Each label and tag that several runs share, and all of them. @type {RunSet[]} */
export const runSets = (
  await fetchRows(`
    SELECT label, NULL, count(*), max(id) FROM recordings WHERE label NOT NULL GROUP BY label HAVING count(*) > 1
    UNION ALL SELECT NULL, key || '=' || value, count(*), max(recording_id) FROM tags WHERE key <> 'pair'
    GROUP BY 2 HAVING count(*) > 1
    UNION ALL SELECT NULL, NULL, count(*), 0 FROM recordings HAVING count(*) > 1 ORDER BY 4 DESC`)
)
  .map(([label, tag, count]) => ({
    heading: label ? "By label" : tag ? "By tag" : "All",
    text: `${label || tag || "All"} (${count} runs)`,
    label,
    tags: tag ? [tag] : [],
    count: Number(count),
  }))
  .sort((a, b) => a.heading.localeCompare(b.heading));

/** The keys that nearly all runs have, with many values. Numbers come first, as they surely have an order. */
export const orderKeys = [...new Set(allRuns.flatMap(({ tags }) => [...tags.keys()]))]
  .map((key) => ({ key, values: allRuns.flatMap(({ tags }) => tags.get(key) ?? []) }))
  .filter(({ values }) => values.length >= 0.9 * allRuns.length && new Set(values).size > 2)
  .map(({ key, values }) => ({ key, merit: new Set(values).size + Number(!Number.isNaN(Number(values[0]))) / 2 }))
  .sort((a, b) => b.merit - a.merit)
  .map(({ key }) => key);

export const BY_DATE = "-";

/** The tag that orders the runs, or "". */
export function orderKey() {
  const key = address.get("order-by") || (orderKeys[0] ?? "");
  return key === BY_DATE ? "" : key;
}

/** A label would win over an id. @param {number} id @returns {Choice} */
export function oneRun(id) {
  return allRuns.some(({ label }) => label === `${id}`)
    ? { label: "", tags: [`id=${id}`] }
    : { label: `${id}`, tags: [] };
}

/** Puts runs in view. The places in those that were there mean nothing in others.
 * @param {Choice} choice @param {boolean} areSeveral @returns {import("./address.js").Changes} */
export function viewChanges({ label, tags }, areSeveral) {
  const places = ["pid", "tid", "from", "to", "window", "focus", "smaller", "open", "closed"];
  const ranges = ["base-from", "base-to", "head-from", "head-to", "compare-focus"];
  return {
    recording: label,
    tag: tags,
    sum: areSeveral,
    ...Object.fromEntries([...places, ...ranges].map((key) => [key, null])),
  };
}

/** @param {Run} run @param {string} key */
function valueOf(run, key) {
  return run.tags.get(key) ?? (key === "id" || key === "by-date" ? `${run.id}` : undefined);
}

/** @param {Run} first @param {Run} last @returns {Choice} */
function runsBetween(first, last) {
  const key = first.tags.has(orderKey()) && last.tags.has(orderKey()) ? orderKey() : "by-date";
  const hasOthers = allRuns.some(({ label }) => label !== first.label);
  return {
    label: hasOthers && first.label === last.label ? first.label : "",
    tags: [`${key}=${valueOf(first, key)}..${valueOf(last, key)}`],
  };
}

/** @param {Run} run */
function runOption({ id, label, date, tags }) {
  const tagged = [...tags].sort(([a], [b]) => Number(b === orderKeys[0]) - Number(a === orderKeys[0]));
  const names = [...tagged.map(([key, value]) => `${key}=${value}`), label, `run ${id}`, date];
  return make("option", { value: `run ${id}` }, names.filter(Boolean).join(" · "));
}

export class RunPicker {
  #other = make("option", { hidden: "", value: "" });
  #first;
  #last;

  /** @param {string} name @param {(choice: Choice, areSeveral: boolean) => void} choose */
  constructor(name, choose) {
    const headings = [...new Set(runSets.map(({ heading }) => heading))];
    const sets = (/** @type {string} */ heading) =>
      runSets.flatMap((set, i) => (set.heading === heading ? [make("option", { value: `set ${i}` }, set.text)] : []));
    this.#first = make(
      "select",
      { "aria-label": name, autocomplete: "off" },
      this.#other,
      ...headings.map((heading) => make("optgroup", { label: heading }, ...sets(heading))),
      make("optgroup", { label: "One run, or the first of a range" }, ...allRuns.map(runOption)),
    );
    this.#last = make(
      "select",
      { "aria-label": `${name}: the end of a range`, autocomplete: "off", class: "until" },
      make("option", { value: "" }, "alone"),
      make("optgroup", { label: "And all runs up to" }, ...allRuns.map(runOption)),
    );
    for (const option of this.#last.querySelectorAll("optgroup option")) option.prepend("to ");
    this.#first.onchange = this.#last.onchange = () => {
      const [first, last] = [this.#first, this.#last].map(({ value }) =>
        allRuns.find(({ id }) => value === `run ${id}`),
      );
      if (!first) choose(runSets[Number(this.#first.value.slice("set ".length))], true);
      else if (last && last !== first) choose(runsBetween(first, last), true);
      else choose(oneRun(first.id), false);
    };
    this.element = make("span", { class: "group runs" }, this.#first, this.#last);
  }

  /** @param {Choice} choice @param {number[] | undefined} ids those that it comes to, once that is known
   * @param {string} otherwise is shown if it comes to none */
  show({ label, tags }, ids, otherwise) {
    const set = runSets.findIndex((other) => other.label === label && `${other.tags}` === `${tags}`);
    const [, key = "", ...values] = (tags.length === 1 && tags[0].match(/^(.*?)=(.*?)\.\.(.*)$/)) || [];
    const ends = values.map((value) => allRuns.find((run) => ids?.includes(run.id) && valueOf(run, key) === value)?.id);
    const [first, last] = ids?.length === 1 ? ids : ends.every(Boolean) ? ends : [];
    this.#other.text = ids ? [label, ...tags, `(${counted(ids.length, "run")})`].filter(Boolean).join(" ") : otherwise;
    this.#first.value = first ? `run ${first}` : ids && set >= 0 ? `set ${set}` : "";
    if (this.#first.selectedIndex < 0) this.#first.value = "";
    this.#last.value = last ? `run ${last}` : "";
    this.#last.hidden = !first || allRuns.length < 3;
  }
}
