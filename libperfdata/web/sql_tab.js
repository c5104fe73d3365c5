// The user's own SQL, with examples to start from and the list of views.

import { address } from "./address.js";
import { bindKeys, button, make } from "./dom.js";
import { THREAD_KEYS, readSpan } from "./filter.js";
import { counted } from "./format.js";
import { runs, summary } from "./known.js";
import { Asker, allAnswers } from "./server.js";
import { Table } from "./table.js";

/** @typedef {import("./server.js").Cell} Cell @typedef {import("./server.js").Summary} Summary */

const VIEWS_SQL = `SELECT v.name, group_concat(c.name, ', ') FROM sqlite_schema v, pragma_table_info(v.name) c
  WHERE v.type = 'view' AND substr(v.name, 1, 1) <> '_' GROUP BY v.name`;

/** @param {string} text */
function literal(text) {
  return `'${text.replaceAll("'", "''")}'`;
}

function runCondition() {
  return `recording_id IN (${runs.last?.ids.join(", ")})`;
}

/** @param {string} key */
function threadConditions(key) {
  if (key === "comm")
    return address.all(key).map((pattern) => `comm GLOB ${literal(pattern.replace(/[[?]/g, "[$&]"))}`);
  return `${address.all(key)}`.split(",").map((item) => {
    const [first, last] = item.split("-").map(Number);
    return last ? `${key} BETWEEN ${first} AND ${last}` : `${key} = ${first}`;
  });
}

/** A condition for the runs in view, and the selected time and threads. */
function scope() {
  const [from, to] = readSpan() ?? [0, Infinity];
  const start = "(SELECT first_time_ns FROM recordings r WHERE r.id = recording_id)";
  return [
    runCondition(),
    ...(from ? [`time_ns >= ${from} + ${start}`] : []),
    ...(to < Infinity ? [`time_ns < ${to} + ${start}`] : []),
    ...THREAD_KEYS.filter(address.has).map((key) => `(${threadConditions(key).join(" OR ")})`),
  ].join("\n  AND ");
}

/** @type {Record<string, (summary: Summary) => string>} */
const EXAMPLES = {
  "Functions of the selected time and threads": ({ parts }) =>
    `SELECT short_function, count(*) AS samples, sum(period) AS cost\nFROM samples\nWHERE ${scope()}\n` +
    `  AND event IN (${parts.map(literal).join(", ")})\nGROUP BY function ORDER BY cost DESC`,
  "Threads that run under the chosen function": () =>
    `SELECT comm, tid, count(*) AS samples\nFROM samples\nWHERE ${scope()}\n  AND stack_id IN ` +
    `(SELECT stack_id FROM stack_functions WHERE function = ${literal(address.get("function") || "main")})\n` +
    "GROUP BY thread_id ORDER BY samples DESC",
  "The longest waits, and who ended them": () =>
    "SELECT comm, tid, period / 1e6 AS ms, waker_comm, waker_tid\nFROM off_cpu\n" +
    `WHERE ${scope()}\nORDER BY period DESC`,
  "System calls by time": () =>
    "SELECT name, count(*) AS calls, count(error) AS errors, sum(duration_ns) / 1e6 AS ms\nFROM syscalls\n" +
    `WHERE ${scope()}\nGROUP BY name ORDER BY ms DESC`,
  "What is wrong with the recording": () =>
    `SELECT problem, detail, remedy FROM health WHERE ${runCondition()} ORDER BY impact DESC`,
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

  /** The text is in the address as it is typed, so Back brings back what an example replaced. */
  constructor() {
    bindKeys(this.#editor, { "Ctrl+Enter": () => this.#run(), Escape: () => this.#editor.blur() });
    this.#editor.oninput = () => address.go({ draft: this.#editor.value || true }, "draft");
    this.#examples.onchange = async () => {
      const example = EXAMPLES[this.#examples.value];
      this.#examples.selectedIndex = 0;
      if (!summary.value || !runs.value) await allAnswers();
      if (summary.last) this.#run(example(summary.last));
    };
  }

  #run(sql = this.#editor.value) {
    this.asker.rest();
    address.go({ sql: sql.trim() && sql, draft: null });
    this.update();
  }

  update() {
    const sql = address.get("sql");
    const text = address.has("draft") ? address.get("draft") : sql;
    if (this.#editor.value !== text) this.#editor.value = text;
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
