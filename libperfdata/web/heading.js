// The top of the page: the choice of recordings and event, what is selected, and what is wrong with it.

import { address } from "./address.js";
import { byId, make } from "./dom.js";
import { RECORDING_KEYS, SHAPE_KEYS, question } from "./filter.js";
import { amount, counted, percent } from "./format.js";
import { Asker, fetchRows } from "./server.js";

/** @typedef {{heading: string, text: string, label?: string, tag?: string, count: number}} Runs */

/** As for the program's own warnings. */
const WORTH_A_WARNING = 0.02;

/** Each recording, and each label and tag that several share. @returns {Promise<Runs[]>} */
export async function fetchRuns() {
  const [single, labels, tags] = await Promise.all(
    [
      "SELECT id, label, date FROM recordings ORDER BY id DESC",
      "SELECT label, count(*) FROM recordings GROUP BY label HAVING count(*) > 1 ORDER BY max(id) DESC",
      "SELECT key || '=' || value, count(*) FROM tags GROUP BY 1 HAVING count(*) > 1 ORDER BY max(recording_id) DESC",
    ].map(fetchRows),
  );
  return [
    ...labels.map(([label, count]) => ({
      heading: "By label",
      text: `${label} (${count} runs)`,
      label,
      count: Number(count),
    })),
    ...tags.map(([tag, count]) => ({ heading: "By tag", text: `${tag} (${count} runs)`, tag, count: Number(count) })),
    ...single.map(([id, label, date]) => ({
      heading: "One recording",
      text: `${id}: ${label} ${date}`,
      label: id,
      count: 1,
    })),
  ];
}

/** Option `i + 1` stands for `runs[i]`.
 * @param {string} label @param {Runs[]} runs @param {string} other the first option */
export function runPicker(label, runs, other) {
  const select = make("select", { "aria-label": label, autocomplete: "off" }, make("option", { hidden: "" }, other));
  /** @type {HTMLElement} */
  let group = select;
  for (const { heading, text } of runs) {
    if (heading !== group.getAttribute("label")) group = select.appendChild(make("optgroup", { label: heading }));
    group.append(make("option", {}, text));
  }
  return select;
}

/** @param {Runs[]} runs @param {string} label @param {string} tag */
export function findRuns(runs, label, tag) {
  return runs.findIndex((entry) => (entry.label ?? "") === label && (entry.tag ?? "") === tag);
}

export class Heading {
  #event = make("select", { "aria-label": "Event", autocomplete: "off" });
  #recording;
  #runs;
  #changed;
  #chosen = "?";
  /** @type {Asker<{summary: import("./server.js").Summary}>} */
  #asker = new Asker("summary", ({ summary }) => this.#take(summary));
  /** @type {Asker<import("./server.js").SqlAnswer>} */
  #events = new Asker("sql", ({ rows }) => this.#fillEvents(rows.map((row) => row.map(String))));
  /** @type {Asker<import("./server.js").SqlAnswer>} */
  #health = new Asker("sql", ({ rows }) => fillHealth(rows));

  /** @type {import("./server.js").Summary | undefined} */
  summary;
  hasWaits = false;

  /** @param {Runs[]} runs @param {() => void} changed when the summary is of another recording or event */
  constructor(runs, changed) {
    this.#runs = runs;
    this.#changed = changed;
    this.#recording = runPicker("Recordings", runs, "The chosen recordings");
    this.#recording.hidden = runs.length < 2;
    this.#recording.onchange = () => {
      const { label = null, tag = null, count } = runs[this.#recording.selectedIndex - 1];
      const places = ["pid", "tid", "from", "to", "window", "focus", "toggled"].map((key) => [key, null]);
      address.go({ recording: label, tag, sum: count > 1, ...Object.fromEntries(places) });
    };
    this.#event.onchange = () => address.go({ event: this.#event.value, focus: null });
    byId("pickers").append(this.#recording, this.#event, this.#events.notice, this.#health.notice);
    byId("summary").after(this.#asker.notice);
    address.follow(() => this.#asker.ask(question({ search: address.get("search") })));
    address.followKeys(["search"], () => byId("matched").replaceChildren());
    address.followKeys(SHAPE_KEYS, () => this.#showChoice());
  }

  /** @param {import("./server.js").Summary} summary */
  #take(summary) {
    const isOther = summary.recording !== this.summary?.recording || summary.event !== this.summary.event;
    const { samples, period, eventPeriod, unit, matched, recording, recordings } = (this.summary = summary);
    if (isOther) this.#changed();
    byId("summary").textContent = [
      counted(samples, "sample"),
      amount(period, unit),
      ...(period < eventPeriod ? [`${percent(period, eventPeriod)} of all`] : []),
      ...(recordings > 1 ? [`${recordings} recordings`] : []),
    ].join(" · ");
    byId("matched").textContent =
      address.get("search") && (matched ? `${percent(matched, period)} matches` : "No match");
    this.#events.ask(
      new URLSearchParams({
        sql: `SELECT name, derived FROM events WHERE recording_id = ${recording} AND samples > 0`,
      }),
    );
    this.#health.ask(
      new URLSearchParams({
        sql: `
      SELECT detail || iif(count(*) > 1, ' (the largest of ' || count(*) || ' such findings)', ''), remedy,
        max(impact + (problem = 'lost'))
      FROM health WHERE recording_id = ${recording}
      GROUP BY remedy HAVING sum(impact) >= ${WORTH_A_WARNING} ORDER BY sum(impact) DESC`,
      }),
    );
    this.#chosen = `${address.pick([...RECORDING_KEYS, "event"])}`;
    this.#showChoice();
  }

  /** @param {string[][]} events */
  #fillEvents(events) {
    this.hasWaits = events.some(([, derived]) => derived === "1");
    const names = [...events.map(([name]) => name), ...(this.hasWaits ? ["wall", "elapsed"] : [])];
    if (names.includes("syscalls:sys_enter_munmap") && names.some((name) => name.includes("-faults")))
      names.push("resident", "resident-at-end");
    this.#event.replaceChildren(...names.map((value) => make("option", { value }, value)));
    this.#showChoice();
  }

  /** The program says what it took, if the address leaves that open. */
  #showChoice() {
    const known = this.#chosen === `${address.pick([...RECORDING_KEYS, "event"])}` ? this.summary : undefined;
    const place = address.has("sum")
      ? findRuns(this.#runs, address.get("recording"), address.get("tag"))
      : findRuns(this.#runs, `${known?.recording ?? address.get("recording")}`, "");
    this.#recording.selectedIndex = place + 1;
    this.#event.value = known?.event ?? address.get("event");
  }
}

/** @param {import("./server.js").Cell[][]} findings */
function fillHealth(findings) {
  const [first, ...others] = findings.map(([detail, remedy]) => `${detail}; ${remedy}`);
  byId("health").hidden = !first;
  byId("health").replaceChildren(
    make("summary", {}, make("b", {}, counted(findings.length, "warning")), ` ${first}`),
    ...others.map((text) => make("p", {}, text)),
  );
}
