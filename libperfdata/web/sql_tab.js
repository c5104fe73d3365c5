// The user's own SQL, with examples to start from and the list of views.

import { address } from "./address.js";
import { bindKeys, button, make } from "./dom.js";
import { readSpan } from "./filter.js";
import { counted } from "./format.js";
import { Asker } from "./server.js";
import { Table } from "./table.js";

/** @typedef {import("./server.js").Cell} Cell @typedef {import("./server.js").Summary} Summary */

const VIEWS_SQL = `SELECT v.name, group_concat(c.name, ', ') FROM sqlite_schema v, pragma_table_info(v.name) c
  WHERE v.type = 'view' AND substr(v.name, 1, 1) <> '_' GROUP BY v.name`;

/** @param {string} text */
function literal(text) {
  return `'${text.replaceAll("'", "''")}'`;
}

/** A condition for the selected recording, time and threads. @param {Summary} summary */
function scope({ recording }) {
  const [from, to] = readSpan() ?? [0, Infinity];
  const start = `(SELECT first_time_ns FROM recordings WHERE id = ${recording})`;
  return [
    `recording_id = ${recording}`,
    ...(from ? [`time_ns >= ${from} + ${start}`] : []),
    ...(to < Infinity ? [`time_ns < ${to} + ${start}`] : []),
    ...["pid", "tid"].filter(address.has).map((key) => `${key} IN (${address.all(key).map(Number).join(", ")})`),
  ].join("\n  AND ");
}

/** @type {Record<string, (summary: Summary) => string>} */
const EXAMPLES = {
  "Functions of the selected time and threads": (summary) =>
    `SELECT short_function, count(*) AS samples, sum(period) AS cost\nFROM samples\nWHERE ${scope(summary)}\n` +
    `  AND event = ${literal(summary.event)}\nGROUP BY function ORDER BY cost DESC`,
  "Threads that run under the chosen function": (summary) =>
    `SELECT comm, tid, count(*) AS samples\nFROM samples\nWHERE ${scope(summary)}\n  AND stack_id IN ` +
    `(SELECT stack_id FROM stack_functions WHERE function = ${literal(address.get("function") || "main")})\n` +
    "GROUP BY thread_id ORDER BY samples DESC",
  "The longest waits, and who ended them": (summary) =>
    "SELECT comm, tid, period / 1e6 AS ms, waker_comm, waker_tid\nFROM off_cpu\n" +
    `WHERE ${scope(summary)}\nORDER BY period DESC`,
  "System calls by time": (summary) =>
    "SELECT name, count(*) AS calls, count(error) AS errors, sum(duration_ns) / 1e6 AS ms\nFROM syscalls\n" +
    `WHERE ${scope(summary)}\nGROUP BY name ORDER BY ms DESC`,
  "What is wrong with the recording": ({ recording }) =>
    `SELECT problem, detail, remedy FROM health WHERE recording_id = ${recording} ORDER BY impact DESC`,
};

export class SqlTab {
  #editor = make("textarea", {
    "aria-label": "SQL",
    placeholder: "SELECT … FROM samples",
    spellcheck: "false",
    autocomplete: "off",
  });
  #examples = make(
    "select",
    { "aria-label": "Examples", autocomplete: "off" },
    make("option", { hidden: "" }, "Examples"),
    ...Object.keys(EXAMPLES).map((name) => make("option", {}, name)),
  );
  #count = make("output");
  #views = make("dl");
  #shown = "";
  /** @type {Table<Cell[]>} */
  #table = new Table("Result", { name: (row) => row.join("\t") });
  /** @type {Asker<import("./server.js").SqlAnswer>} */
  asker = new Asker("sql", ({ columns, rows, hasMore }) => {
    this.#table.fill(
      columns.map((title, i) => ({
        title,
        style: rows.some((row) => Array.isArray(row[i])) ? "figure" : "",
        cell: (row) => (row[i] === null ? make("span", { class: "faint" }, "NULL") : `${row[i]}`),
      })),
      rows,
    );
    this.#count.value = hasMore
      ? `The first ${counted(rows.length, "row")}; the command line prints all`
      : counted(rows.length, "row");
    return rows.length ? "" : "The query found no rows.";
  });
  /** @type {Asker<import("./server.js").SqlAnswer>} */
  #viewAsker = new Asker("sql", ({ rows }) =>
    this.#views.replaceChildren(
      ...rows.flatMap(([name, columns]) => [make("dt", {}, `${name}`), make("dd", {}, `${columns}`)]),
    ),
  );

  title = "SQL";
  focused = this.#editor;
  element = make(
    "div",
    { class: "split sql" },
    make(
      "div",
      { class: "stacked wide" },
      this.#editor,
      make("div", { class: "covered" }, make("div", { class: "scroller" }, this.#table.element), this.asker.notice),
    ),
    make(
      "div",
      { class: "covered" },
      make("div", { class: "scroller prose", tabindex: "0", role: "region", "aria-label": "Views" }, this.#views),
      this.#viewAsker.notice,
    ),
  );
  controls = [button("Run", () => this.#run(), { title: "Ctrl+Enter" }), this.#examples, this.#count];

  /** @param {import("./heading.js").Heading} heading */
  constructor(heading) {
    bindKeys(this.#editor, { "Ctrl+Enter": () => this.#run(), Escape: () => this.#editor.blur() });
    this.#examples.onchange = () => {
      if (heading.summary) this.#editor.value = EXAMPLES[this.#examples.value](heading.summary);
      this.#examples.selectedIndex = 0;
      this.#run();
    };
  }

  #run() {
    this.asker.rest();
    address.go({ sql: this.#editor.value.trim() });
    this.update();
  }

  update() {
    const sql = address.get("sql");
    if (this.#shown !== (this.#shown = sql) && this.#editor.value.trim() !== sql) this.#editor.value = sql;
    this.#viewAsker.ask(new URLSearchParams({ sql: VIEWS_SQL }));
    if (!sql)
      this.asker.rest("Write a query and press Ctrl+Enter, or choose an example. The steps above do not apply to it.");
    if (!sql || !this.asker.ask(new URLSearchParams({ sql }))) this.#count.value = "";
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    return address.has("sql") ? [{ prints: "All rows", name: "query", operands: [address.get("sql")], keys: [] }] : [];
  }
}
