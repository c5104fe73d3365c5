// The page of `perfdata flamegraph` and `perfdata diff`, which holds all its data.

import { address, flagBox, searchBox } from "./address.js";
import { omittedCost, outermostMatches, pathTo, readBoxes, readFrames, records, walk } from "./boxes.js";
import { bindKeys, button, byId, copyButton, make } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { counted, grouped, percent } from "./format.js";
import { searchFrames } from "./matcher.js";
import { OBJECT_COLUMN, Table, costColumns, sortButton } from "./table.js";

/** @typedef {{frame: import("./boxes.js").Frame, object: string, self: number, total: number}} Listed */

const FIRST_ROWS = 100;

/** @type {import("./boxes.js").Graph} */
const graph = JSON.parse(byId("data").textContent);
const { unit } = graph;
const frames = readFrames(graph);
const flame = new FlameGraph("focus", (frame) => ({ function: frame?.key ?? null }));
const search = searchBox("Search", "search", "Search functions ( / )");
const matched = make("output", { id: "matched" });
const picker = make("select", { id: "threads", "aria-label": "Threads", autocomplete: "off" });
const chosenName = make("code");
const chosen = make(
  "p",
  { id: "chosen" },
  copyButton("Copy name", () => chosenName.textContent),
  chosenName,
);
const tableNote = make("p", { class: "faint" });
/** @type {Table<Listed>} */
const table = new Table("Functions", {
  name: ({ frame }) => frame.fullName,
  choose: ({ frame }) => address.amend({ highlight: frame.key, function: frame.key }),
});

/** The trees and the list of one view. @param {import("./boxes.js").View} view */
function readView(view) {
  const trees = [view.topDown, view.bottomUp]
    .filter((tree) => tree.length)
    .map((tree) => readBoxes(graph, frames, tree));
  const listed = records(view.functions, 3, ([number, self, total]) => ({
    frame: frames[number],
    object: frames[number].object,
    self,
    total,
  }));
  return { view, trees, listed, whole: trees[0].value };
}

let shown = readView(graph.views[0]);
/** @type {boolean[] | string} By frame after the root's, or what is wrong with the search. */
let found = [];
/** It was pressed before the search had ended. */
let isEnterPending = false;

function shownRoot() {
  return shown.trees[address.has("inverted") ? shown.trees.length - 1 : 0];
}

/** The page may lack small boxes and cheap functions, so it takes the most that it can prove. */
function describeMatches() {
  const listed = shown.listed.filter(({ frame }) => frame.matches);
  const inTrees = shown.trees.map((root) => outermostMatches(root).reduce((sum, box) => sum + box.value, 0));
  const cost = Math.max(
    ...inTrees,
    listed.reduce((sum, { self }) => sum + self, 0),
    ...listed.map(({ total }) => total),
  );
  let lacksBoxes = false;
  walk(shown.trees[0], (box) => !box.frame.matches && !(lacksBoxes ||= omittedCost(box) > 0));
  const knowsAll = address.has("highlight") || shown.listed.length === shown.view.functionCount;
  const isExact =
    !lacksBoxes || (knowsAll && listed.length === 1) || (knowsAll && !listed.length && !graph.differential);
  if (!cost) return isExact ? "No function matches" : "No function on this page matches";
  return isExact
    ? `${percent(cost, shown.whole)} highlighted`
    : `at least ${(Math.floor((10000 * cost) / shown.whole) / 100).toFixed(2)}% highlighted`;
}

function highlight() {
  const key = address.get("highlight");
  frames.forEach((frame, i) => (frame.matches = key ? frame.key === key : found[i - 1] === true));
  flame.show(graph, shownRoot());
  const isHidden = !flame.showMatch() && outermostMatches(shownRoot()).length > 0;
  if (typeof found === "string" && !key) matched.value = found;
  else
    matched.value =
      key || search.value ? describeMatches() + (isHidden ? "; Enter in the search zooms to it" : "") : "";
  matched.classList.toggle("wrong", matched.value === found);
}

function goToMatch() {
  const [costliest] = outermostMatches(shownRoot());
  if (!flame.nextMatch() && costliest)
    address.go({ focus: pathTo(costliest), smaller: null, function: costliest.frame.key });
}

function fillTable(most = FIRST_ROWS) {
  const order = address.get("sort") === "total" ? "total" : "self";
  const matching = new Set(frames.filter((_, i) => found[i - 1] === true));
  const rows = shown.listed
    .filter(({ frame }) => !search.value || matching.has(frame))
    .sort((a, b) => b[order] - a[order]);
  /** @param {"self" | "total"} key @param {string} title */
  const columns = (key, title) =>
    costColumns(
      key,
      sortButton(title, key === order, () => address.go({ sort: key === "total" && key })),
      shown.whole,
      graph.unit,
    );
  table.fill(
    [
      ...columns("self", "Self"),
      ...columns("total", "Total"),
      { title: "Function", style: "name", cell: ({ frame }) => frame.name },
      OBJECT_COLUMN,
    ],
    rows.slice(0, most),
  );
  table.mark(({ frame }) => frame.key === address.get("function"));
  const { functionCount } = shown.view;
  tableNote.replaceChildren(
    rows.length > most ? button(`Show all ${grouped(rows.length)} rows`, () => fillTable(Infinity)) : "",
    shown.listed.length < functionCount
      ? ` This page lists the ${grouped(shown.listed.length)} costliest of ${counted(functionCount, "function")}, by ` +
          "self and by total cost. `perfdata view` has them all."
      : "",
  );
}

function fillPicker() {
  /** @type {HTMLElement} */
  let group = picker;
  for (const { view, name, heading } of graph.choices) {
    if (heading && heading !== group.getAttribute("label"))
      group = picker.appendChild(make("optgroup", { label: heading }));
    const share = percent(graph.views[view].topDown[2], shown.whole);
    group.append(make("option", {}, graph.differential ? name : `${name} (${share})`));
  }
  picker.hidden = graph.choices.length < 2;
  picker.onchange = () => address.go({ threads: picker.selectedIndex > 0 && `${picker.selectedIndex}` });
}

function start() {
  const list = make("section", { id: "functions" }, table.element, tableNote);
  list.hidden = !shown.listed.length;
  document.body.append(
    make(
      "nav",
      {},
      picker,
      shown.trees.length > 1 ? flagBox("Inverted", "inverted", { focus: null, smaller: null }) : "",
      flagBox("Root at bottom", "root-at-bottom"),
      flame.reset,
      search,
      matched,
      flame.legend,
    ),
    flame.element,
    chosen,
    list,
  );
  fillPicker();
  search.addEventListener("input", () => address.amend({ highlight: null }));
  bindKeys(search, { Enter: () => (matched.ariaBusy === "true" ? (isEnterPending = true) : goToMatch()) });
  bindKeys(document.body, {
    "/": () => search.select(),
    Escape: () => address.go({ focus: null, smaller: null, search: null, highlight: null }),
  });
  address.followKeys(["threads"], () => {
    picker.selectedIndex = Number(address.get("threads"));
    graph.unit = graph.choices[picker.selectedIndex]?.unit || unit;
    shown = readView(graph.views[graph.choices[picker.selectedIndex]?.view ?? 0]);
  });
  address.followKeys(["search"], () => {
    matched.ariaBusy = "true";
    searchFrames(search.value, frames.slice(1), (result) => {
      found = result;
      highlight();
      fillTable();
      matched.ariaBusy = "false";
      if (isEnterPending) goToMatch();
      isEnterPending = false;
    });
  });
  address.followKeys(["threads", "inverted", "root-at-bottom", "focus", "smaller", "highlight"], highlight);
  address.followKeys(["function"], () => flame.show(graph, shownRoot()));
  address.followKeys(["threads", "sort"], fillTable);
  address.follow(() => {
    chosenName.textContent = frames.find(({ key }) => key === address.get("function"))?.fullName ?? "";
    chosen.style.visibility = chosenName.textContent ? "" : "hidden";
    table.mark(({ frame }) => frame.key === address.get("function"));
  });
}

start();
