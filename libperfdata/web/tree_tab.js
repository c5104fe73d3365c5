// The call tree of the selection. It starts with the costlier calls, and asks for the rest of a row's
// when they are opened.

import { address } from "./address.js";
import { costliestBox, followPath, omittedCost, outermostMatches, pathTo } from "./boxes.js";
import { kindColour, swatch } from "./colours.js";
import { bindKeys, button, make } from "./dom.js";
import { chooseFunction, isChosenFunction } from "./filter.js";
import { invertedBox, readTree, treeCommand, treeQuestion } from "./flame_tab.js";
import { Asker } from "./server.js";
import { OBJECT_COLUMN, Table, costColumns } from "./table.js";

/**
 * @typedef {import("./boxes.js").Box} Box
 *
 * @typedef {object} TreeRow
 * @property {Box} box
 * @property {string} path That of the row for a box's cheaper calls ends in "+".
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {string} object
 * @property {boolean | undefined} isOpen undefined if there is nothing to open
 */

const FIRST_PARTS = 1000; // a call with less than one of them is left for later
const MOST_CHILDREN = 2000;
const INDENT = 12;

/** The address names the rows that were opened or closed by this. @param {string} path */
function hashOf(path) {
  let hash = 0;
  for (let i = 0; i < path.length; i++) hash = (hash * 33 + path.charCodeAt(i)) % 2147483647;
  return hash.toString(36);
}

/** The rows that are open until they are closed: the way down, for as long as one call has most of the cost.
 * @param {Box} root */
function hotPath(root) {
  /** @type {Set<Box>} */
  const boxes = new Set();
  for (let box = root.children[0]; box?.value >= root.value / 4 && !address.has("inverted"); box = box.children[0])
    boxes.add(box);
  return boxes;
}

/** The row of cheaper calls is no function. @param {Box} box @param {string} path */
function chooseRow(box, path) {
  return { ...chooseFunction(path.endsWith("+") || !box.parent ? "" : box.frame.fullName), node: path };
}

export class TreeTab {
  /** @type {ReturnType<typeof readTree> | undefined} */
  #tree;
  /** @type {TreeRow[]} */
  #rows = [];
  /** @type {Set<Box>} Those that have all their children. */
  #completed = new Set();
  /** @type {Box | undefined} */
  #completing;
  #filled = "";
  /** The row that was to be current when the table was filled. */
  #sought = "";
  /** @type {Table<TreeRow>} */
  #table = new Table("Call tree", {
    name: ({ box }) => box.frame.fullName,
    choose: ({ box, path }) => address.amend(chooseRow(box, path)),
    open: (row) => this.#toggle(row),
    adorn: ({ box, path, depth, isOpen }, element) => {
      element.classList.toggle("matches", box.frame.matches && !path.endsWith("+"));
      element.ariaLevel = `${depth + 1}`;
      if (isOpen !== undefined) element.ariaExpanded = `${isOpen}`;
    },
  });
  /** @type {Asker<import("./flame_tab.js").TreeAnswer>} */
  asker = new Asker("tree", (answer) => {
    this.#tree = readTree(answer);
    this.#completed.clear();
    this.#fill();
  });
  /** @type {Asker<import("./flame_tab.js").TreeAnswer>} */
  #grafter = new Asker("tree", (answer) => this.#completing && this.#graft(this.#completing, readTree(answer).root));

  title = "Call tree";
  focused = this.#table.element;
  element = make(
    "div",
    {},
    make("div", { class: "scroller tree" }, this.focused),
    this.asker.notice,
    this.#grafter.notice,
  );
  controls = [invertedBox()];

  constructor() {
    this.focused.role = "treegrid";
    bindKeys(this.focused, { ArrowRight: () => this.#enter(), ArrowLeft: () => this.#leave() });
  }

  /** The path of the current row. A function that was chosen elsewhere has its costliest. */
  get #node() {
    if (address.has("node") || !address.has("function") || !this.#tree) return address.get("node");
    const box = costliestBox(this.#tree.root, ({ fullName }) => isChosenFunction(fullName));
    return box ? pathTo(box) : "";
  }

  update() {
    const node = this.#node;
    if (!this.asker.ask(treeQuestion({ pixels: `${FIRST_PARTS}` }))) this.#grafter.rest();
    else if (this.#filled === address.get("opened") && (!node || this.#rows.some(({ path }) => path === node)))
      this.#table.mark(({ path }) => path === node);
    else if (this.#filled !== address.get("opened") || this.#sought !== node) this.#fill();
  }

  /** The rows on the way to the current one are always open. @param {Box} root */
  #list(root) {
    const [toggled, hot, node] = [new Set(address.get("opened").split(".")), hotPath(root), this.#node];
    /** @type {TreeRow[]} */
    const rows = [];
    /** @param {Box} box @param {string} prefix @param {number} depth @returns {TreeRow[]} */
    const children = (box, prefix, depth) => {
      const shown = box.children.slice(0, MOST_CHILDREN).map((child) => {
        const path = prefix + child.frame.key;
        const isOpen = node.startsWith(`${path}.`) || hot.has(child) !== toggled.has(hashOf(path));
        return {
          box: child,
          path,
          depth,
          total: child.value,
          self: child.self,
          object: child.frame.object,
          isOpen: child.value > child.ending ? isOpen : undefined,
        };
      });
      const rest = box.children.slice(MOST_CHILDREN).reduce((sum, { value }) => sum + value, omittedCost(box));
      const leadsOn =
        node.startsWith(prefix) &&
        !node.endsWith("+") &&
        node.length > prefix.length &&
        !box.children.some(({ frame }) => `${node}.`.startsWith(`${prefix}${frame.key}.`));
      const isOpen = this.#completed.has(box)
        ? undefined
        : !shown.length || leadsOn || toggled.has(hashOf(`${prefix}+`));
      return rest ? [...shown, { box, path: `${prefix}+`, depth, total: rest, self: 0, object: "", isOpen }] : shown;
    };
    for (let row, pending = children(root, "", 0).reverse(); (row = pending.pop());) {
      rows.push(row);
      if (row.isOpen && !row.path.endsWith("+"))
        pending.push(...children(row.box, `${row.path}.`, row.depth + 1).reverse());
    }
    return rows;
  }

  #fill() {
    if (!this.#tree) return;
    const { root, graph } = this.#tree;
    [this.#rows, this.#filled, this.#sought] = [this.#list(root), address.get("opened"), this.#node];
    this.#table.fill(
      [
        ...costColumns("total", "Total", root.value, graph.unit),
        ...costColumns("self", "Self", root.value, graph.unit),
        OBJECT_COLUMN,
        { title: "Function", style: "name", cell: (row) => this.#nameCell(row, graph.kinds) },
      ],
      this.#rows,
    );
    this.#table.mark(({ path }) => path === this.#sought);
    this.#table.reveal("nearest");
    this.#completing = this.#rows.find(({ path, isOpen }) => isOpen && path.endsWith("+"))?.box;
    this.#grafter.rest();
    if (this.#completing) this.#grafter.ask(treeQuestion({ focus: pathTo(this.#completing), levels: "1" }));
  }

  /** @param {Box} box @param {Box} root of a tree that has all its children */
  #graft(box, root) {
    const known = new Map(box.children.map((child) => [child.frame.key, child]));
    box.children = followPath(root, pathTo(box)).children.map(
      (child) => known.get(child.frame.key) ?? { ...child, parent: box },
    );
    this.#completed.add(box);
    this.#fill();
  }

  /** @param {TreeRow} row @param {import("./boxes.js").Kind[]} kinds */
  #nameCell(row, kinds) {
    const {
      box: { frame },
      path,
      depth,
      isOpen,
    } = row;
    const toggle = button(isOpen === undefined ? "" : isOpen ? "▾" : "▸", () => this.#toggle(row), {
      tabindex: "-1",
      class: "mark",
    });
    toggle.style.marginLeft = `${depth * INDENT}px`;
    if (path.endsWith("+")) return make("span", { class: "faint" }, toggle, "cheaper calls");
    const kind = swatch(kindColour(kinds[frame.kind]));
    kind.title = kinds[frame.kind].name;
    return make("span", {}, toggle, kind, frame.name);
  }

  /** @param {TreeRow} row */
  #toggle({ box, path, isOpen }) {
    if (isOpen === undefined || !this.#tree) return;
    const toggled = new Set(address.get("opened").split(".").filter(Boolean));
    const isRest = path.endsWith("+");
    toggled[(!isRest && hotPath(this.#tree.root).has(box)) === isOpen ? "add" : "delete"](hashOf(path));
    this.#filled = "?";
    const current = isRest ? (box.children.at(-1) ?? box) : box;
    address.amend({ opened: [...toggled].join("."), ...chooseRow(current, pathTo(current)) });
    this.focused.focus({ preventScroll: true });
  }

  #enter() {
    const row = this.#table.current;
    if (row?.isOpen === false) this.#toggle(row);
    else if (!row || row.isOpen) this.#table.move(row ? this.#rows.indexOf(row) + 1 : 0);
  }

  #leave() {
    const row = this.#table.current;
    if (row?.isOpen) this.#toggle(row);
    else if (row?.depth)
      this.#table.move(this.#rows.slice(0, this.#rows.indexOf(row)).findLastIndex(({ depth }) => depth < row.depth));
  }

  nextMatch() {
    if (!this.#tree) return;
    const { root, wayToMatch, match } = this.#tree;
    const [boxes, node] = [outermostMatches(root), this.#node];
    const next = boxes[(boxes.findIndex((box) => pathTo(box) === node) + 1) % boxes.length];
    if (next) address.amend(chooseRow(next, pathTo(next)));
    else if (wayToMatch) address.amend({ ...chooseFunction(match), node: wayToMatch });
    this.#table.reveal("center");
  }

  commands() {
    return [treeCommand()];
  }
}
