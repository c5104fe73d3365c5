// All functions of the selection, or its lines, files, objects or threads; and who calls the chosen one.

import { address, chooser, offer } from "./address.js";
import { button, make } from "./dom.js";
import { about, chooseFunction, isChosenFunction, patternOf, question } from "./filter.js";
import { stackFlags } from "./flame_tab.js";
import { baseName, grouped } from "./format.js";
import { Asker } from "./server.js";
import { OBJECT_COLUMN, Table, costColumns, sortButton } from "./table.js";

/**
 * It has the columns of the same report in JSON.
 * @typedef {object} ReportRow
 * @property {number} self
 * @property {number} total
 * @property {number} selfSamples
 * @property {string} [name] as it is shown
 * @property {string} [function]
 * @property {string} [object]
 * @property {string} [file]
 * @property {number} [line]
 * @property {string} [source]
 * @property {string} [relation]
 * @property {string} [comm]
 * @property {number} [pid]
 * @property {number} [tid]
 * @property {string} [address] in hexadecimal
 * @property {string} [loop_start] likewise
 * @property {string} [instruction]
 * @property {string} [inline_chain]
 * @property {string} [operand]
 * @property {number} [part]
 * @property {number} [taken]
 * @property {number} [mispredicted]
 *
 * @typedef {{summary: import("./server.js").Summary, count: number, warnings: string[], columns: string[], rows: ReportRow[]}} Report
 * @typedef {import("./table.js").Column<ReportRow>} ReportColumn
 */

const FIRST_ROWS = 200;

/** @type {ReportColumn} */
const NAME_COLUMN = { title: "Function", style: "name", cell: ({ name }) => name ?? "" };

/** @type {Record<string, ReportColumn[]>} */
const LABELS = {
  "": [NAME_COLUMN, OBJECT_COLUMN],
  line: [
    { title: "Line", style: "object", cell: ({ file, line }) => (file ? `${baseName(file)}:${line}` : "") },
    NAME_COLUMN,
  ],
  file: [{ title: "File", style: "name", cell: ({ file }) => file ?? "[no file]" }],
  object: [{ title: "Object", style: "name", cell: ({ object }) => object ?? "[no object]" }],
  thread: [{ title: "Thread", style: "name", cell: ({ comm, tid }) => `${comm ?? ""} (${tid})` }],
  process: [{ title: "Process", style: "name", cell: ({ comm, pid }) => `${comm ?? ""} (${pid})` }],
};

/** Those that need nothing more to be said. The address can have any others, such as comm,field.fd. */
const KEYS = about.keys.map((key) => key.replace(/\[.*/, "")).filter((key) => key === key.toLowerCase());

function listKey() {
  return address.get("by").replace(/^function$/, "");
}

/** @param {ReportRow} row @param {string} column */
function valueOf(row, column) {
  return `${/** @type {Record<string, unknown>} */ (row)[column === "function" ? "name" : column] ?? "[unknown]"}`;
}

/** @param {string[]} columns @returns {ReportColumn[]} */
function labelsOf(columns) {
  const by = listKey();
  return Object.hasOwn(LABELS, by)
    ? LABELS[by]
    : columns
        .filter((title) => title !== "short_function")
        .map((title) => ({ title, style: "name", cell: (row) => valueOf(row, title) }));
}

/** The step that keeps a row of a list by one key. @param {ReportRow} row @returns {import("./address.js").Changes} */
function stepTo(row) {
  const key = address.get("by");
  if (row.tid || row.pid)
    return row.tid ? { tid: `${row.tid}`, pid: null, by: null } : { pid: `${row.pid}`, tid: null, by: null };
  if (key === "object" && row.object) return { object: patternOf(row.object), by: null };
  return key in row ? { match: [...address.all("match"), `${key}=${patternOf(valueOf(row, key))}`], by: null } : {};
}

/** @param {ReportRow} row */
function fullName(row) {
  return row.function ?? row.name ?? row.file ?? row.object ?? row.comm ?? "";
}

/** Highlights the chosen function. A row that is none stays current for as long as none is chosen.
 * @param {Table<ReportRow>} table */
function markChosen(table) {
  table.mark(
    (row) =>
      isChosenFunction(row.function ?? row.name) &&
      (row.name ? !row.line || `${row.line}` === address.get("line") : row === table.current),
  );
}

/** @param {ReportRow} row */
function choice(row) {
  return { ...chooseFunction(row.function ?? row.name ?? ""), line: Boolean(row.line) && `${row.line}` };
}

/** Whose callers and callees are listed. It stays while one of those is chosen, until that is followed. */
function subject() {
  return address.get("calls") || address.get("function");
}

/** The callers or the callees of a function. @param {string} title */
function callTable(title) {
  /** @type {Table<ReportRow>} */
  const table = new Table(title, {
    name: fullName,
    choose: (row) => address.amend({ ...choice(row), calls: subject() }),
    open: (row) => address.go(choice(row)),
  });
  const note = make("p", { class: "faint" });
  return {
    table,
    element: make("div", { class: "scroller" }, table.element, note),
    /** @param {ReportRow[]} rows @param {string} name @param {import("./server.js").Summary} summary */
    fill(rows, name, { period, unit }) {
      const columns = [...costColumns("total", "Cost", period, unit), { ...NAME_COLUMN, title: `${title} of ${name}` }];
      table.fill(columns, rows.slice(0, FIRST_ROWS));
      markChosen(table);
      note.textContent =
        rows.length > FIRST_ROWS
          ? `The costliest ${FIRST_ROWS} of ${grouped(rows.length)}.`
          : rows.length
            ? ""
            : "None.";
    },
  };
}

export class FunctionsTab {
  /** @type {Table<ReportRow>} */
  #table = new Table("Functions", {
    name: fullName,
    choose: (row) => address.amend(choice(row)),
    open: (row) => address.go(row.name ? { tab: "source" } : stepTo(row)),
  });
  #note = make("p", { class: "faint" });
  #calls = { caller: callTable("Callers"), callee: callTable("Callees") };
  /** @type {Asker<Report>} */
  asker = new Asker("report", (report) => this.#fill(report));
  /** @type {Asker<Report>} */
  #callAsker = new Asker("report", ({ rows, summary }) => {
    for (const [relation, table] of Object.entries(this.#calls))
      table.fill(
        rows.filter((row) => row.relation === relation),
        rows.find((row) => row.relation === "self")?.name ?? "",
        summary,
      );
  });

  title = "Functions";
  focused = this.#table.element;
  element = make(
    "div",
    { class: "split" },
    make(
      "div",
      { class: "covered wide" },
      make("div", { class: "scroller" }, this.focused, this.#note),
      this.asker.notice,
    ),
    make(
      "div",
      { class: "covered stacked" },
      this.#calls.caller.element,
      this.#calls.callee.element,
      this.#callAsker.notice,
    ),
  );
  controls = [
    chooser("List", "by", Object.fromEntries(KEYS.map((key) => [key === "function" ? "" : key, `By ${key}`]))),
  ];

  update() {
    const [[sort, search, limit], name] = [["sort", "search", "limit"].map(address.get), subject()];
    this.asker.ask(question({ by: listKey(), sort, search, limit: limit || `${FIRST_ROWS}` }));
    for (const table of [this.#table, this.#calls.caller.table, this.#calls.callee.table]) markChosen(table);
    if (name) this.#callAsker.ask(question({ by: "calls", function: name }));
    else this.#callAsker.rest("Choose a function to see its callers and callees.");
  }

  /** @param {Report} report */
  #fill({ rows, count, columns, summary }) {
    const order = address.get("sort") || "self";
    /** @param {"self" | "total"} key @param {string} title */
    const costs = (key, title) =>
      costColumns(
        key,
        sortButton(title, key === order, () => address.go({ sort: key === "total" && key })),
        summary.period,
        summary.unit,
      );
    this.#table.fill([...costs("self", "Self"), ...costs("total", "Total"), ...labelsOf(columns)], rows);
    markChosen(this.#table);
    this.#note.replaceChildren(
      ...(rows.length < count
        ? [
            `The costliest ${grouped(rows.length)} of ${grouped(count)}. `,
            button("Show more", () => address.amend({ limit: `${rows.length * 5}` })),
          ]
        : []),
    );
    if (count || !address.has("search")) return "";
    return [
      "No function in the selection matches the search.",
      offer("Clear the search", { search: null }),
      ...(summary.isFound && summary.endsAtWaiter ? [offer("Show whole stacks", { "whole-stacks": true })] : []),
    ];
  }

  nextMatch() {
    this.#table.move(0);
    this.focused.focus();
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    const [by, sort, calls] = [listKey(), address.get("sort"), subject()];
    return [
      { prints: "The list", name: "report", flags: { by, sort, ...stackFlags(true) } },
      ...(calls ? [{ prints: "The callers and callees", name: "report", flags: { calls, ...stackFlags(false) } }] : []),
    ];
  }
}
