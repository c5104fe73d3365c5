// The page of `perfdata view`: it starts the parts, and shows the tab that the address names.

import { address, searchBox } from "./address.js";
import { showCommands } from "./commands.js";
import { CompareTab } from "./compare_tab.js";
import { bindKeys, button, byId, copyButton, make } from "./dom.js";
import { emptyView } from "./empty_view.js";
import { RECORDING_KEYS, SHAPE_KEYS, about, isFirstVisit } from "./filter.js";
import { FlameTab } from "./flame_tab.js";
import { baseName } from "./format.js";
import { FunctionsTab } from "./functions_tab.js";
import { startHeading } from "./heading.js";
import { HistoryTab, hasHistory, isHistory } from "./history_tab.js";
import { runs, showsTime, windowFlags } from "./known.js";
import { oneRun } from "./runs.js";
import { allAnswers } from "./server.js";
import { SourceTab } from "./source_tab.js";
import { SpansTab } from "./spans_tab.js";
import { SqlTab } from "./sql_tab.js";
import { addStep, startSteps } from "./steps.js";
import { SummaryTab } from "./summary_tab.js";
import { TimePane } from "./time.js";
import { TreeTab } from "./tree_tab.js";
import { WaitsTab } from "./waits_tab.js";

/**
 * @typedef {object} Tab
 * @property {string} title
 * @property {HTMLElement} element
 * @property {HTMLElement} focused takes the keys
 * @property {HTMLElement[]} controls
 * @property {{withdraw(): void}} asker
 * @property {() => void} update after any change to the address, while it is shown
 * @property {() => void} [nextMatch]
 * @property {() => import("./commands.js").Command[]} commands
 */

const TABS_OF_SAMPLES = [FlameTab, TreeTab, FunctionsTab, SourceTab];

/** A tab that has nothing to show is not offered. Its key still opens it, to say what to record. @param {string} name */
function isOffered(name) {
  if (name === "waits") return runs.last?.hasWaits || runs.last?.hasCalls;
  return name === "spans" ? runs.last?.hasSpans : name !== "history" || hasHistory;
}

/** Returns what gives the tab that is shown. @param {Record<string, Tab>} tabs by their names in the address */
function startTabs(tabs) {
  const shown = () => (Object.hasOwn(tabs, address.get("tab")) ? tabs[address.get("tab")] : tabs[""]);
  Object.entries(tabs).forEach(([name, tab], place) => {
    const key = place || "o";
    const open = () => {
      address.go({ tab: name });
      tab.focused.focus();
    };
    const handle = button(tab.title, open, { role: "tab", title: `Key: ${key}` });
    const controls = make("span", { class: "controls" }, ...tab.controls);
    tab.element.role = "tabpanel";
    byId("tabs").append(handle);
    byId("tabs").after(controls);
    byId("panels").append(tab.element);
    bindKeys(document.body, { [key]: open });
    address.follow(() => {
      const hadFocus = tab.element.contains(document.activeElement);
      handle.ariaSelected = `${tab === shown()}`;
      handle.hidden = !isOffered(name) && tab !== shown();
      tab.element.hidden = controls.hidden = tab !== shown();
      if (tab === shown()) tab.update();
      else tab.asker.withdraw();
      if (hadFocus && tab !== shown()) queueMicrotask(() => shown().focused.focus());
    });
  });
  return shown;
}

/** The bar with the chosen function, and what can be done with it. */
function startChosen() {
  const name = make("code");
  /** @type {[string, string, string, () => void][]} */
  const actions = [
    ["c", "Callers", "Show its callers and callees", () => address.go({ tab: "functions" })],
    ["s", "Source", "Show its source and instructions", () => address.go({ tab: "source" })],
    ["b", "Below", "Keep only it and what it calls", () => addStep("below", name.textContent)],
    ["h", "Hide", "Charge it to its callers", () => addStep("hide", name.textContent)],
    ["f", "Fold", "Fold its recursion", () => addStep("fold", name.textContent)],
    ["d", "Drop", "Leave out the samples under it", () => addStep("drop", name.textContent)],
  ];
  const buttons = [
    copyButton("Copy name", () => name.textContent),
    ...actions.map(([key, text, says, act]) => {
      const element = button(text, act, { title: `${says}. Key: ${key}` });
      bindKeys(document.body, { [key]: () => element.click() });
      return element;
    }),
  ];
  byId("chosen").append(...buttons, name);
  address.followKeys(["function"], () => {
    name.textContent = name.title = address.get("function");
    for (const element of buttons) element.disabled = !address.has("function");
  });
}

/** When the page starts again, it shows the run that it showed, and not a newer one. */
function keepRun() {
  const { label, tags } = oneRun(runs.last?.ids[0] ?? 0);
  if (runs.last && !address.has("sum") && address.get("tab") !== "history")
    address.amend({ recording: label, tag: tags });
}

/** @returns {import("./commands.js").Command[]} */
function timeCommands() {
  const flags = windowFlags();
  return showsTime()
    ? [
        {
          prints: "The timeline's threads, in the time on the screen",
          name: "report",
          keys: SHAPE_KEYS,
          flags: { ...flags, by: "thread" },
        },
      ]
    : [];
}

function start() {
  if (isFirstVisit && !address.has("sum"))
    address.amend({ tab: isHistory && !RECORDING_KEYS.some(address.has) ? "history" : "summary" });
  byId("title").textContent = byId("title").title = baseName(about.input[0]);
  document.title = `${baseName(about.input[0])} – perfdata`;
  addEventListener("outdated", keepRun, { once: true });
  startHeading();
  const time = new TimePane(about.kinds);
  const shown = startTabs({
    summary: new SummaryTab(),
    "": new FlameTab(),
    tree: new TreeTab(),
    functions: new FunctionsTab(),
    source: new SourceTab(),
    compare: new CompareTab(),
    sql: new SqlTab(),
    waits: new WaitsTab((tid, span) => time.pointAt(tid, span)),
    spans: new SpansTab(),
    history: new HistoryTab(),
  });
  byId("panels").append(emptyView(() => TABS_OF_SAMPLES.some((kind) => shown() instanceof kind)));
  time.start();
  startSteps();
  startChosen();
  const search = searchBox("Search", "search", "Search functions ( / )");
  byId("matched").after(search);
  byId("command").onclick = () => showCommands([...shown().commands(), ...timeCommands()], about);
  byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help-dialog")).showModal();
  bindKeys(search, {
    Enter: () => allAnswers().then(() => shown().nextMatch?.()),
    ArrowDown: () => shown().focused.focus(),
  });
  bindKeys(document.body, {
    "/": () => search.select(),
    i: () => address.go({ inverted: !address.has("inverted"), focus: null, smaller: null, node: null, opened: null }),
    a: () => byId("add-step").click(),
    y: () => byId("command").click(),
    "?": () => byId("help").click(),
  });
  shown().focused.focus();
}

start();
byId("starting").remove();
