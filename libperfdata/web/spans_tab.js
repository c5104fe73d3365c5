// How long the spans of one name took, and why the slowest did: the rows of `perfdata spans`.

import { address, offer } from "./address.js";
import { bindKeys, button, clamp, make } from "./dom.js";
import { FILTER_KEYS, chooseFunction, isChosenFunction, question, spanChanges } from "./filter.js";
import { amount, counted, grouped } from "./format.js";
import { runs, tracks } from "./known.js";
import { windowAround } from "./ranges.js";
import { Asker } from "./server.js";
import { Table } from "./table.js";

/**
 * It has those of the report's columns that are not null.
 * @typedef {{kind: string, name: string, rank: number, comm?: string, state?: string, function?: string, stack?: string}
 *   & Record<"count" | "tid" | "at_ns" | "from_ns" | "to_ns" | "duration_ns" | "typical_ns", number>
 *   & Record<"total_ns" | "p50_ns" | "p90_ns" | "p99_ns" | "max_ns", number>} SpanRow
 */

const COUNTS = { limit: "100", worst: "10" };
const SPAN_KEYS = FILTER_KEYS.filter((key) => key !== "event" && key !== "span");

/** @param {number} nanoseconds */
const duration = (nanoseconds) => amount(nanoseconds, "nanoseconds");

/** @param {SpanRow} row */
function describeWork({ state, stack }) {
  if (!state) return "";
  if (state === "unknown") return "not sampled; `perfdata record --for latency` shows waits too";
  return `${state === "runnable" ? "waiting for a processor" : state}${stack ? ` in ${stack}` : ", with no stack to show where"}`;
}

/** Running, blocked and runnable time together, where the recording has them. */
function timeEvent() {
  return { event: runs.last?.hasWaits ? "wall" : address.get("event"), focus: null };
}

/** Bars of how many spans took how long. The tail from any bar on can be chosen. */
class Histogram {
  /** @type {SpanRow[]} */
  #bins = [];
  element = make("div", { class: "histogram", tabindex: "0", role: "application", "aria-label": "Durations" });

  constructor() {
    this.element.onpointerdown = (press) => {
      const start = this.#binAt(press);
      this.element.setPointerCapture(press.pointerId);
      this.element.onpointermove = (move) => this.#mark(Math.min(start, this.#binAt(move)));
      this.element.onpointerup = (release) => {
        this.element.onpointermove = this.element.onpointerup = null;
        this.#choose(Math.min(start, this.#binAt(release)));
      };
    };
    bindKeys(this.element, {
      ArrowLeft: () => this.#choose(this.#bins.slice(0, this.#first).findLastIndex(({ count }) => count)),
      ArrowRight: () => this.#choose(this.#bins.findIndex(({ count }, i) => count && i > this.#first)),
      Escape: () => address.go({ slowest: null }),
    });
  }

  /** @param {number} first @returns {number} the spans in the bins from there on */
  #tail(first) {
    return this.#bins.slice(first).reduce((sum, { count }) => sum + count, 0);
  }

  /** The first bin that has any of the slowest spans; past the last while none are chosen. */
  get #first() {
    const slowest = Math.ceil((this.#tail(0) * parseFloat(address.get("slowest"))) / 100 - 1e-9);
    return slowest > 0 ? this.#bins.findLastIndex((_, i) => this.#tail(i) >= slowest) : this.#bins.length;
  }

  /** @param {MouseEvent} event */
  #binAt({ clientX }) {
    const { left, width } = this.element.getBoundingClientRect();
    return clamp(Math.floor(((clientX - left) / width) * this.#bins.length), 0, this.#bins.length - 1);
  }

  /** The shortest percentage that comes to just those spans. @param {number} first */
  #choose(first) {
    const [slow, all] = [this.#tail(first), this.#tail(0)];
    if (first < 0 || !slow) return;
    let scale = 1;
    const share = () => Math.floor((100 * scale * slow) / all) / scale;
    while (Math.ceil((all * share()) / 100 - 1e-9) < slow) scale *= 10;
    address.go({ span: this.#bins[0].name, slowest: `${share()}` });
  }

  /** @param {number} first */
  #mark(first) {
    [...this.element.children].forEach((bar, i) => bar.classList.toggle("slow", i >= first));
  }

  /** A bar's height goes by the root of its count, since the few are the point. @param {SpanRow[]} bins */
  fill(bins) {
    const most = Math.max(...bins.map(({ count }) => count));
    this.#bins = bins;
    this.element.replaceChildren(
      ...bins.map(({ count, from_ns: from, to_ns: to }) => {
        const bar = make("i");
        bar.style.height = count ? `max(2px, ${100 * Math.sqrt(count / most)}px)` : "0";
        const title = `${counted(count, "span")} of ${duration(from)} to ${duration(to)}`;
        return make("div", { title }, make("b", {}, grouped(count)), bar, make("span", {}, duration(from)));
      }),
    );
    this.#mark(this.#first);
  }
}

export class SpansTab {
  #histogram = new Histogram();
  #totals = make("p");
  #excessTitle = make("p");
  #names = make("select", { "aria-label": "Span", autocomplete: "off" });
  /** @type {SpanRow[]} */
  #rows = [];
  #filled = "";
  /** @type {Table<SpanRow>} */
  #excess = new Table("Excess", {
    name: (row) => row.stack ?? "",
    choose: (row) => address.amend(chooseFunction(row.function ?? "")),
    open: (row) => row.function && address.go({ tab: "source", ...timeEvent() }),
  });
  /** @type {Table<SpanRow>} */
  #worst = new Table("The longest spans", {
    name: (row) => row.stack ?? "",
    choose: (row) => address.amend(chooseFunction(row.function ?? "")),
    open: (row) => this.#goTo(row),
  });
  /** @type {Asker<{rows: SpanRow[]}>} */
  asker = new Asker("spans", ({ rows }) => {
    [this.#rows, this.#filled] = [rows, ""];
    this.update();
    return rows.length ? "" : "No span begins in the selected time and threads.";
  });

  title = "Spans";
  focused = this.#histogram.element;
  element = make(
    "div",
    { class: "split spans" },
    make(
      "div",
      { class: "scroller" },
      this.#totals,
      this.focused,
      make("p", { class: "faint" }, "Drag over the slow ones, or press ←, to compare them with the typical."),
    ),
    make("div", { class: "scroller wide delays" }, this.#excessTitle, this.#excess.element, this.#worst.element),
    this.asker.notice,
  );
  controls = [this.#names];

  constructor() {
    this.#names.onchange = () => address.go({ span: this.#names.value, slowest: null });
  }

  get #name() {
    return (this.#rows.find(({ name }) => name === address.get("span")) ?? this.#rows[0])?.name ?? "";
  }

  update() {
    const isKnown = this.asker.ask(question({ ...COUNTS, "end-at-waiter": null }, SPAN_KEYS));
    if (isKnown && this.#name && this.#filled !== this.#name) this.#fill();
    for (const table of [this.#excess, this.#worst])
      table.mark((row) => row === table.current && isChosenFunction(row.function));
  }

  /** Selects its thread and its time. @param {SpanRow} row */
  #goTo({ at_ns: start, duration_ns: length, tid }) {
    /** @type {import("./filter.js").Span} */
    const span = [start, start + length];
    const place = {
      ...spanChanges(span),
      ...windowAround(span, tracks.last?.end ?? 0),
      tid: `${tid}`,
      pid: null,
      comm: null,
    };
    address.go({ ...place, ...timeEvent(), slowest: null, span: null, tab: null });
  }

  #fill() {
    const name = (this.#filled = this.#name);
    const of = (/** @type {string} */ kind) => this.#rows.filter((row) => row.kind === kind && row.name === name);
    const [[total], [whole]] = [of("total"), of("excess")];
    const [median, most, nearlyAll, longest] = [total.p50_ns, total.p90_ns, total.p99_ns, total.max_ns].map(duration);
    const names = this.#rows.filter(({ kind }) => kind === "total");
    this.#names.replaceChildren(
      ...names.map((row) => make("option", { value: row.name }, `${row.name} (${grouped(row.count)})`)),
    );
    this.#names.value = name;
    this.#totals.replaceChildren(
      make("b", {}, `${counted(total.count, "span")}, ${duration(total.total_ns)} in all`),
      `: median ${median}, 90% ${most}, 99% ${nearlyAll}, longest ${longest}`,
    );
    this.#histogram.fill(of("histogram"));
    const slowest = address.get("slowest") || "1";
    this.#excessTitle.replaceChildren(
      ...(whole
        ? [
            make(
              "b",
              {},
              `What the slowest ${parseFloat(slowest)}% (${counted(whole.count, "span")}) spent more on than the middle half `,
            ),
            offer("Their flame graph", { span: name, slowest, tab: null, ...timeEvent() }),
          ]
        : ["No typical spans are left to compare the slow ones with. Choose fewer."]),
    );
    this.#excess.element.hidden = !whole;
    this.#excess.fill(
      [
        { title: "Slowest", style: "number", cell: (row) => duration(row.duration_ns) },
        { title: "Typical", style: "number", cell: (row) => duration(row.typical_ns) },
        { title: "On average", style: "name", cell: (row) => (row.rank ? describeWork(row) : "a whole span") },
      ],
      of("excess"),
    );
    this.#worst.fill(
      [
        { title: "Length", style: "number", cell: (row) => duration(row.duration_ns) },
        {
          title: "at (s)",
          style: "number",
          cell: (row) => button((row.at_ns / 1e9).toFixed(3), () => this.#goTo(row), { tabindex: "-1", class: "link" }),
        },
        {
          title: "The longest, and what each spent most on beyond the typical",
          style: "name",
          cell: (row) => [`${row.comm} (${row.tid})`, describeWork(row)].filter(Boolean).join(": "),
        },
      ],
      of("worst"),
    );
  }

  /** @returns {import("./commands.js").Command[]} */
  commands() {
    return [{ prints: "The spans", name: "spans", keys: SPAN_KEYS, flags: { span: this.#name, worst: COUNTS.worst } }];
  }
}
