// Where the selected threads waited, and for whom: the rows of `perfdata latency`.

import { address } from "./address.js";
import { button, make } from "./dom.js";
import { FILTER_KEYS, chooseFunction, isChosenFunction, question } from "./filter.js";
import { amount, counted, grouped } from "./format.js";
import { Asker, sentence } from "./server.js";
import { Table } from "./table.js";

/**
 * It has those of the report's columns that are not null.
 * @typedef {object} Delay
 * @property {string} kind
 * @property {number} rank 0 for the total of its kind
 * @property {number} count
 * @property {number} threads
 * @property {number} total_ns
 * @property {number} worst_at_ns
 * @property {number} [p50_ns]
 * @property {number} [p99_ns]
 * @property {number} [max_ns]
 * @property {number} [worst_tid]
 * @property {number} [unfinished]
 * @property {string} [wait_kind]
 * @property {string} [comm]
 * @property {string} [function]
 * @property {string} [stack]
 * @property {string} [syscall]
 * @property {string} [errors]
 * @property {string} [holder_comm]
 * @property {number} [holder_tid]
 * @property {number} [holder_threads]
 * @property {number} [holder_percent]
 * @property {number} [holder_hops]
 * @property {string} [holder_state]
 * @property {string} [holder_stack]
 * @property {string} [holder_running]
 *
 * @typedef {Delay & {heading?: string}} DelayRow
 */

const FIRST_ROWS = 5;
const WORST_ROWS = 10;
const WAIT_KEYS = FILTER_KEYS.filter((key) => key !== "event");

/** @type {Record<string, string>} */
const TITLES = {
  lock: "Waiting for a lock",
  disk: "Waiting for a disk",
  kernel: "Waiting in the kernel",
  thread: "Waiting for a busy thread",
  "run-queue": "Waiting for a processor",
  syscall: "System calls",
  idle: "Idle",
  "idle-syscall": "Idle in system calls",
};

/** As in the command, a condition is one on the view `off_cpu`. @param {import("./address.js").Changes} more */
export function waitsQuestion(more) {
  return question({ event: address.has("where") && "off-cpu", "end-at-waiter": null, ...more }, WAIT_KEYS);
}

/**
 * @param {object} holder
 * @param {string} holder.name
 * @param {boolean} holder.isLock
 * @param {number} holder.hops
 * @param {string | null | undefined} holder.state
 * @param {string | null | undefined} holder.place
 * @param {string | null | undefined} holder.running
 */
export function holderLines({ name, isLock, hops, state, place, running }) {
  const did = state === "blocked" ? "was blocked" : state ? "was busy, and ended the wait" : "ended the wait";
  return [
    `${isLock ? "Held by" : "Held up by"} ${name}${hops ? `, through ${counted(hops, "other wait")}` : ""}`,
    running && state === "busy" ? `which was running in ${running}` : place ? `which ${did} in ${place}` : "",
  ];
}

/** @param {Delay} row */
function describeHolder(row) {
  const { holder_comm: comm, holder_tid: tid, holder_threads: threads = 1 } = row;
  const kind = row.wait_kind ?? row.kind;
  if (!comm || (kind !== "lock" && kind !== "thread")) return [];
  if (tid === undefined) return [`Ended by ${comm}`];
  const share = row.count > 1 ? ` for ${row.holder_percent?.toFixed(0)}% of the time` : "";
  return holderLines({
    name: `${comm} (${threads > 1 ? `${threads} of that name` : tid})${share}`,
    isLock: kind === "lock",
    hops: row.holder_hops ?? 0,
    state: row.holder_state,
    place: row.holder_stack,
    running: row.holder_running,
  });
}

/** @param {Delay} row */
export function describeDelay(row) {
  const { comm, threads, worst_tid: tid, syscall, errors, stack, unfinished, wait_kind: kind } = row;
  const who = syscall ? `${syscall} in ${comm}` : `${comm} (${threads > 1 ? `${threads} threads` : tid})`;
  const lines = [
    `${who}${kind ? `, ${TITLES[kind].toLowerCase()}` : ""}${stack ? ` in ${stack}` : ""}`,
    errors ? `Failed: ${errors}` : "",
    unfinished ? `${unfinished} still waiting when the recording ended` : "",
    ...describeHolder(row),
  ];
  return make(
    "span",
    { class: "lines" },
    ...lines.filter(Boolean).map((text, i) => make("span", { class: i ? "faint" : "" }, text)),
  );
}

/** @param {"total_ns" | "p50_ns" | "p99_ns" | "max_ns"} key @param {string} title
 * @returns {import("./table.js").Column<DelayRow>} */
function timeColumn(key, title) {
  return {
    title,
    style: "number",
    cell: (row) =>
      row[key] === undefined || (row.wait_kind && key !== "max_ns") ? "" : amount(row[key], "nanoseconds"),
  };
}

export class WaitsTab {
  #pointAt;
  /** @type {Table<DelayRow>} */
  #table = new Table("Waits", {
    name: (row) => row.stack ?? "",
    choose: (row) => address.amend(chooseFunction(row.function ?? "")),
    open: (row) => this.#goTo(row),
    adorn: (row, element) => element.classList.toggle("section", Boolean(row.heading)),
  });
  #note = make("p", { class: "faint" });
  /** @type {Asker<{rows: Delay[], warnings: string[]}>} */
  asker = new Asker("latency", ({ rows, warnings }) => this.#fill(rows, warnings));

  title = "Waits";
  focused = this.#table.element;
  element = make("div", {}, make("div", { class: "scroller delays" }, this.focused, this.#note), this.asker.notice);
  controls = [make("span", { class: "faint" }, "Enter, or a click on its time, goes to a row's longest wait")];

  /** @param {(tid: number, span: import("./filter.js").Span) => void} pointAt in the timeline */
  constructor(pointAt) {
    this.#pointAt = pointAt;
  }

  #counts() {
    return { limit: address.get("waits") || `${FIRST_ROWS}`, worst: `${WORST_ROWS}` };
  }

  update() {
    this.asker.ask(waitsQuestion(this.#counts()));
    this.#table.mark((row) => isChosenFunction(row.function) && (Boolean(row.function) || row === this.#table.current));
  }

  /** @param {Delay} row */
  #goTo({ worst_tid: tid, worst_at_ns: start, max_ns: length = 0 }) {
    if (tid !== undefined) this.#pointAt(tid, [start, start + length]);
  }

  /** @param {Delay[]} rows @param {string[]} warnings */
  #fill(rows, warnings) {
    const limit = Number(this.#counts().limit);
    /** @type {DelayRow[]} */
    const shown = rows.flatMap((row) => {
      if (!row.rank) return [{ ...row, heading: TITLES[row.kind] }];
      const heading = "The longest single waits that were not idle";
      const empty = { ...row, max_ns: undefined, worst_tid: undefined, function: undefined, heading };
      return row.wait_kind && row.rank === 1 ? [empty, row] : [row];
    });
    this.#table.fill(
      [
        timeColumn("total_ns", "Total"),
        { title: "Count", style: "number", cell: (row) => (row.wait_kind ? "" : grouped(row.count)) },
        timeColumn("p50_ns", "Median"),
        timeColumn("p99_ns", "99%"),
        timeColumn("max_ns", "Longest"),
        {
          title: "at (s)",
          style: "number",
          cell: (row) =>
            row.worst_tid === undefined
              ? ""
              : button((row.worst_at_ns / 1e9).toFixed(3), () => this.#goTo(row), { tabindex: "-1", class: "link" }),
        },
        { title: "Who waited, where, and for whom", style: "name", cell: (row) => row.heading ?? describeDelay(row) },
      ],
      shown,
    );
    this.update();
    this.#note.replaceChildren(
      ...warnings.map((text) => `${sentence(text)}. `),
      rows.some(({ rank, wait_kind: kind }) => !kind && rank === limit)
        ? button("Show more of each kind", () => address.amend({ waits: `${limit * 5}` }))
        : "",
    );
    return rows.length ? "" : "No wait and no system call passes the steps.";
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    return [{ prints: "The waits", name: "latency", keys: WAIT_KEYS, flags: this.#counts() }];
  }
}
