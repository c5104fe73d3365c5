// The page of `perfdata view`: it starts the parts, and shows the tab that the address names.

import { address, searchBox } from "./address.js";
import { showCommands } from "./commands.js";
import { CompareTab } from "./compare_tab.js";
import { bindKeys, button, byId, copyButton, make } from "./dom.js";
import { about } from "./filter.js";
import { FlameTab } from "./flame_tab.js";
import { baseName } from "./format.js";
import { FunctionsTab } from "./functions_tab.js";
import { Heading, fetchRuns } from "./heading.js";
import { fetchRows } from "./server.js";
import { SourceTab } from "./source_tab.js";
import { SqlTab } from "./sql_tab.js";
import { addStep, startSteps } from "./steps.js";
import { TimePane } from "./time.js";
import { TreeTab } from "./tree_tab.js";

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

/** Returns what gives the tab that is shown. @param {Record<string, Tab>} tabs by their names in the address */
function startTabs(tabs) {
  const shown = () => (Object.hasOwn(tabs, address.get("tab")) ? tabs[address.get("tab")] : tabs[""]);
  Object.entries(tabs).forEach(([name, tab], place) => {
    const open = () => {
      address.go({ tab: name });
      tab.focused.focus();
    };
    const handle = button(tab.title, open, { role: "tab", title: `Key: ${place + 1}` });
    const controls = make("span", { class: "controls" }, ...tab.controls);
    tab.element.role = "tabpanel";
    byId("tabs").append(handle);
    byId("tabs").after(controls);
    byId("panels").append(tab.element);
    bindKeys(document.body, { [place + 1]: open });
    address.follow(() => {
      const hadFocus = tab.element.contains(document.activeElement);
      handle.ariaSelected = `${tab === shown()}`;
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

async function start() {
  /** @type {[import("./heading.js").Runs[], string[][]]} */
  const [runs, timed] = await Promise.all([
    fetchRuns(),
    fetchRows("SELECT id FROM recordings WHERE NOT reduced LIMIT 1"),
  ]);
  if (!location.href.includes("#"))
    for (const [key, value] of about.filter) address.amend({ [key]: value ? [...address.all(key), value] : true });
  byId("title").textContent = baseName(about.input[0]);
  document.title = `${baseName(about.input[0])} – perfdata`;
  const heading = new Heading(runs, () => shown().update());
  const shown = startTabs({
    "": new FlameTab(),
    tree: new TreeTab(),
    functions: new FunctionsTab(),
    source: new SourceTab(),
    compare: new CompareTab(runs, heading),
    sql: new SqlTab(heading),
  });
  if (timed.length) new TimePane(about.kinds).start();
  else byId("hint").textContent = "There is no timeline, since these stacks have no times.";
  byId("time").hidden = !timed.length;
  startSteps();
  startChosen();
  const search = searchBox("Search", "search", "Search functions ( / )");
  byId("matched").after(search);
  byId("command").onclick = () =>
    showCommands(
      [
        ...shown().commands(),
        ...(heading.hasWaits
          ? [
              {
                prints: "What the threads waited for",
                name: "latency",
                keys: ["recording", "tag", "pid", "tid", "comm", "from", "to"],
              },
            ]
          : []),
      ],
      about,
    );
  byId("help").onclick = () => /** @type {HTMLDialogElement} */ (byId("help-dialog")).showModal();
  bindKeys(search, { Enter: () => shown().nextMatch?.(), ArrowDown: () => shown().focused.focus() });
  bindKeys(document.body, {
    "/": () => search.select(),
    i: () => address.go({ inverted: !address.has("inverted"), focus: null, node: null, opened: null }),
    a: () => byId("add-step").click(),
    y: () => byId("command").click(),
    "?": () => byId("help").click(),
  });
  shown().focused.focus();
}

start().then(
  () => byId("starting").remove(),
  (error) => {
    byId("starting").className = "notice wrong";
    byId("starting").ariaBusy = "false";
    byId("starting").textContent = error.message;
  },
);
