// The source of the chosen function beside its instructions. Choosing on one side shows the same line on the other.

import { address, chooser, flagBox } from "./address.js";
import { make } from "./dom.js";
import { chooseFunction, question } from "./filter.js";
import { stackFlags } from "./flame_tab.js";
import { baseName, counted, grouped } from "./format.js";
import { Asker, sentence } from "./server.js";
import { Table, shareCell } from "./table.js";

/**
 * @typedef {import("./functions_tab.js").Report} Report
 * @typedef {import("./functions_tab.js").ReportRow} ReportRow
 * @typedef {ReportRow & {heading?: string, gutter?: string}} CodeRow One with a heading stands for no code.
 * @typedef {import("./table.js").Column<CodeRow>} CodeColumn
 */

/** As in `perfdata annotate`, instructions are folded that are far from any with this share of the cost. */
const WARM_SHARE = 0.005;
const NEAR = 8;
const MOST_LOOPS_DRAWN = 5;

/** @param {string} heading @returns {CodeRow} */
function headingRow(heading) {
  return { heading, self: 0, total: 0, selfSamples: 0 };
}

/** Puts a heading before each row whose title is new.
 * @param {CodeRow[]} rows @param {(row: CodeRow) => string} title */
function withHeadings(rows, title) {
  let last = "";
  return rows.flatMap((row) => (row.heading || last === (last = title(row)) ? [row] : [headingRow(last), row]));
}

/** Draws the loops of each part, the shortest nearest to the code. @param {CodeRow[]} rows */
function drawLoops(rows) {
  const places = new Map(rows.map(({ part, address: at }, place) => [`${part} ${at}`, place]));
  const loops = rows.flatMap(({ part, loop_start: start }, last) =>
    start ? [[places.get(`${part} ${start}`) ?? last, last]] : [],
  );
  /** @type {string[][]} */
  const lanes = [];
  for (const [first, last] of loops.sort((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
    const free = lanes.findLastIndex((lane) => lane.slice(first, last + 1).some(Boolean)) + 1;
    if (free === MOST_LOOPS_DRAWN) continue;
    const lane = (lanes[free] ??= Array(rows.length).fill(""));
    lane.fill("│", first, last);
    [lane[first], lane[last]] = ["┌", "└"];
  }
  rows.forEach(
    (row, place) =>
      (row.gutter = lanes
        .map((lane) => lane[place] || " ")
        .reverse()
        .join("")),
  );
}

/** @param {CodeRow[]} rows */
function foldCold(rows) {
  const least = WARM_SHARE * rows.reduce((sum, { total }) => sum + total, 0);
  const isKept = rows.map(() => false);
  rows.forEach(
    ({ total }, place) => total && total >= least && isKept.fill(true, Math.max(0, place - NEAR), place + NEAR + 1),
  );
  if (!isKept.includes(true)) return rows;
  return rows.flatMap((row, place) => {
    if (isKept[place] || isKept[place - 1] === false) return isKept[place] ? [row] : [];
    const next = isKept.indexOf(true, place);
    const folded = rows.slice(place, next < 0 ? undefined : next);
    const [self, total] = [
      folded.reduce((sum, cold) => sum + cold.self, 0),
      folded.reduce((sum, cold) => sum + cold.total, 0),
    ];
    return [{ ...headingRow(`⋯ ${counted(folded.length, "instruction")}`), self, total }];
  });
}

/** The lines that an instruction belongs to: its own, and those of the inlined calls that led to it.
 * @param {CodeRow} row */
function linesOf({ file, line, inline_chain: chain = "" }) {
  return [...[...chain.matchAll(/\(([^()]+:\d+)\)(?: >|$)/g)].map(([, place]) => place), `${file}:${line}`].map(
    baseName,
  );
}

/** @param {number} whole @returns {CodeColumn[]} */
function shareColumns(whole) {
  return [
    { title: "Self", style: "number", cell: ({ self }) => shareCell(self, whole) },
    { title: "Total", style: "number", cell: ({ total }) => shareCell(total, whole) },
  ];
}

/** @param {CodeRow} row @param {HTMLElement} element */
function markHeading({ heading }, element) {
  element.classList.toggle("heading", Boolean(heading));
}

/** @param {CodeRow[]} rows */
function costliest(rows) {
  return rows.filter(({ heading }) => !heading).sort((a, b) => b.self - a.self || b.total - a.total)[0];
}

export class SourceTab {
  /** @type {CodeRow[]} */
  #lines = [];
  /** @type {CodeRow[]} */
  #instructions = [];
  /** @type {Report | undefined} */
  #code;
  #showsAll = false;
  #costliest = "";
  /** @type {Table<CodeRow>} */
  #source = new Table("Source", {
    name: ({ file, line, heading }) => heading ?? `${file}:${line}`,
    choose: ({ line }) => {
      address.amend({ line: Boolean(line) && `${line}` });
      this.#showInstructions();
    },
    adorn: markHeading,
  });
  /** @type {Table<CodeRow>} */
  #machine = new Table("Instructions", {
    name: (row) =>
      row.heading ??
      [row.instruction, row.inline_chain ?? (row.file && `${row.file}:${row.line}`)].filter(Boolean).join("\n"),
    choose: (row) => this.#showLine(row),
    open: ({ heading }) => heading && address.go({ all: true }),
    adorn: markHeading,
  });
  #warnings = make("p", { class: "warning" });
  /** @type {Asker<Report>} */
  asker = new Asker("report", (report) => this.#fillSource(report));
  /** @type {Asker<Report>} */
  #codeAsker = new Asker("report", (report) => this.#fillCode(report));
  /** @type {Asker<Report>} */
  #firstAsker = new Asker("report", ({ rows, summary }) => {
    this.#costliest = rows.find((row) => row.function)?.function ?? "";
    this.update();
    return this.#costliest || !summary.samples ? "" : "No function in the selection has a name.";
  });

  title = "Source";
  focused = this.#source.element;
  element = make(
    "div",
    { class: "split code" },
    make(
      "div",
      { class: "covered" },
      make("div", { class: "scroller" }, this.focused, this.#warnings),
      this.asker.notice,
    ),
    make(
      "div",
      { class: "covered" },
      make("div", { class: "scroller" }, this.#machine.element),
      this.#codeAsker.notice,
    ),
    this.#firstAsker.notice,
  );
  controls = [
    flagBox("All instructions", "all"),
    chooser("Syntax", "syntax", { "": "AT&T syntax", intel: "Intel syntax" }),
  ];

  /** Without a chosen function it takes the costliest. */
  update() {
    const [name, syntax] = ["function", "syntax"].map(address.get);
    if (!name) {
      if (this.#firstAsker.ask(question({ limit: "20" })) && this.#costliest)
        address.amend(chooseFunction(this.#costliest));
      return;
    }
    this.#firstAsker.rest();
    this.asker.ask(question({ by: "source", function: name }));
    const isKnown = this.#codeAsker.ask(question({ by: "instructions", function: name, syntax }));
    if (!isKnown) this.#code = undefined;
    if (this.#code && this.#showsAll !== address.has("all")) this.#fillCode(this.#code);
  }

  /** @param {Report} report */
  #fillSource({ rows, summary, warnings }) {
    this.#lines = withHeadings(rows, ({ file }) => file ?? "Code without line numbers");
    this.#source.fill(
      [
        ...shareColumns(summary.period),
        { title: "Line", style: "line faint", cell: ({ line }) => `${line ?? ""}` },
        { title: "Source", style: "name", cell: ({ heading, source }) => heading ?? source ?? "" },
      ],
      this.#lines,
    );
    const first = this.#lines.find(({ line }) => `${line}` === address.get("line")) ?? costliest(this.#lines);
    this.#source.mark((row) => row === first);
    this.#source.reveal("center");
    if (this.#code) this.#fillCode(this.#code);
    this.#warnings.textContent = warnings.map((text) => `${text}.`).join(" ");
  }

  /** @param {Report} report */
  #fillCode(report) {
    const { rows, summary } = report;
    [this.#code, this.#showsAll] = [report, address.has("all")];
    drawLoops(rows);
    const hasParts = rows.some(({ part, function: name }) => part !== 1 || name !== address.get("function"));
    this.#instructions = withHeadings(this.#showsAll ? rows : foldCold(rows), (row) =>
      hasParts ? `Part ${row.part}, in ${row.name}` : "",
    );
    const listed = new Set(this.#lines.flatMap((row) => (row.line ? linesOf(row) : [])));
    /** @type {CodeColumn[]} */
    const branches = [
      { title: "Taken", style: "number", cell: ({ taken }) => (taken ? grouped(taken) : "") },
      { title: "Missed", style: "number", cell: ({ mispredicted }) => (mispredicted ? grouped(mispredicted) : "") },
    ];
    this.#machine.fill(
      [
        ...shareColumns(summary.period),
        ...(rows.some(({ taken }) => taken) ? branches : []),
        {
          title: "Line",
          style: "line faint",
          cell: (row) =>
            linesOf(row)
              .find((place) => listed.has(place))
              ?.replace(/.*:/, "") ?? "",
        },
        {
          title: rows.some(({ operand }) => operand)
            ? "Instruction, and the variable or member that it accesses"
            : "Instruction",
          style: "name",
          cell: (row) =>
            row.heading ??
            make(
              "span",
              {},
              make("span", { class: "faint" }, `${row.address} ${row.gutter} `),
              row.instruction ?? "(its code is missing)",
              row.operand ? make("span", { class: "operand" }, row.operand) : "",
            ),
        },
      ],
      this.#instructions,
    );
    this.#showInstructions();
    return rows.length ? "" : sentence(report.warnings.join("; ")) || "This function has no instructions.";
  }

  /** Those of the current line. */
  #showInstructions() {
    const { file = "", line } = this.#source.current ?? {};
    const own = new Set(this.#instructions.filter((row) => line && linesOf(row).includes(`${baseName(file)}:${line}`)));
    const first = costliest(own.size ? [...own] : this.#machine.current ? [] : this.#instructions);
    this.#machine.tint((row) => own.has(row));
    this.#machine.mark((row) => row === first);
    this.#machine.reveal("center");
  }

  /** @param {CodeRow} instruction */
  #showLine(instruction) {
    const places = linesOf(instruction);
    this.#source.mark(({ file = "", line }) => places.includes(`${baseName(file)}:${line}`));
    this.#source.reveal("nearest");
    this.#machine.tint((row) => Boolean(row.line) && linesOf(row)[0] === places[0]);
    address.amend({ line: `${this.#source.current?.line ?? ""}` });
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    const name = address.get("function");
    return [
      { prints: "The source", name: "report", flags: { source: name, ...stackFlags(false) } },
      {
        prints: "The instructions",
        name: "annotate",
        operands: [name],
        flags: { all: address.has("all"), syntax: address.get("syntax"), ...stackFlags(false) },
      },
    ];
  }
}
