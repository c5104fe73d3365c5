// A flame graph to point at and to walk with the keys. Its canvas is the size of its window, so the cost
// of a redraw follows what is visible. It is told what to show, and says what the user asked for.

import { address } from "./address.js";
import { costliestBox, followPath, lineage, pathTo } from "./boxes.js";
import { CHANGES, EVIDENCE, fillLegend, kindColour } from "./colours.js";
import { bindKeys, button, freshPen, keepDrawn, make, offerToCopy } from "./dom.js";
import { layOut } from "./flame_layout.js";
import { FLAME_ROW, describeTile, paintCursor, tilePainter } from "./flame_painter.js";
import { hideTooltip, pointAside, showTooltip } from "./tooltip.js";

export class FlameGraph {
  #canvas = make("canvas");
  #extent = make("div", {}, this.#canvas);
  #spoken = make("div", { class: "spoken", "aria-live": "polite" });
  /** @type {import("./boxes.js").Graph | undefined} */
  #graph;
  /** @type {import("./boxes.js").Box | undefined} */
  #focus;
  /** @type {import("./flame_layout.js").Tile[][]} */
  #rows = [];
  /** @type {import("./boxes.js").Box | undefined} The box that the keys start from. */
  #cursor;
  /** @type {MouseEvent | undefined} */
  #pointer;
  #unfolds = false;
  #rises = false;
  #byChange = false;
  #choose;
  #isChosen;
  #zoomKey;

  element = make(
    "div",
    { class: "flame", tabindex: "0", role: "application", "aria-label": "Flame graph" },
    this.#extent,
    this.#spoken,
  );
  legend = make("span", { class: "legend" });
  reset = button("Reset zoom", () => address.go({ [this.#zoomKey]: null, smaller: null }));

  /** @param {string} zoomKey holds the path to the focus in the address
   * @param {(frame?: import("./boxes.js").Frame) => import("./address.js").Changes} choose a function, or none */
  constructor(zoomKey, choose) {
    this.#zoomKey = zoomKey;
    this.#choose = (/** @type {import("./boxes.js").Box} */ box) => choose(box.parent && box.frame);
    this.#isChosen = (/** @type {import("./boxes.js").Frame=} */ frame) =>
      (choose(frame).function || "") === address.get("function");
    this.#canvas.onmousemove = (event) => this.#point(event);
    this.#canvas.onmouseleave = () => this.#point(undefined);
    this.#canvas.onclick = (event) => event.detail > 1 || this.#press(this.#tileAt(event)); // the first click has zoomed
    this.#canvas.oncontextmenu = (event) => {
      event.preventDefault();
      this.#moveTo(this.#tileAt(event));
    };
    this.element.onscroll = () => this.#draw();
    this.element.onblur = hideTooltip;
    keepDrawn(this.element, () => this.#place());
    offerToCopy(this.element, () => this.#cursor?.frame.fullName);
    bindKeys(this.element, {
      ArrowLeft: () => this.#step(0, -1),
      ArrowRight: () => this.#step(0, 1),
      ArrowUp: () => this.#step(this.#rises ? 1 : -1, 0),
      ArrowDown: () => this.#step(this.#rises ? -1 : 1, 0),
      Enter: () => this.#press(this.#cursorTile()),
      Backspace: () => this.#focus && this.#zoom((!address.has("smaller") && this.#focus.parent) || this.#focus),
      Escape: () => this.reset.click(),
    });
  }

  /** @param {import("./boxes.js").Graph} graph @param {import("./boxes.js").Box} root
   * @param {boolean} byChange colours a differential graph by the size of each change */
  show(graph, root, byChange = false) {
    const focus = followPath(root, address.get(this.#zoomKey));
    const rises = address.has("root-at-bottom");
    const isSame = this.#focus && pathTo(this.#focus) === pathTo(focus) && rises === this.#rises;
    this.#cursor &&= followPath(root, pathTo(this.#cursor));
    if (!this.#cursor || !this.#isChosen(this.#cursor.parent && this.#cursor.frame))
      this.#cursor = address.has("function") ? costliestBox(focus, this.#isChosen) : undefined;
    [this.#graph, this.#focus, this.#rises, this.#byChange] = [graph, focus, rises, byChange];
    this.reset.disabled = !address.has(this.#zoomKey) && !address.has("smaller");
    this.#unfolds &&= Boolean(isSame);
    this.#place(isSame ? undefined : 0);
    const kinds = new Set(this.#rows.flat().map(({ box }) => (box.parent ? box.frame.kind : -1)));
    fillLegend(
      this.legend,
      graph.differential
        ? byChange
          ? CHANGES
          : EVIDENCE
        : graph.kinds.filter((_, kind) => kinds.has(kind)).map((kind) => ({ ...kind, colour: kindColour(kind) })),
    );
  }

  /** The drawn matches without a match above them, the widest first. */
  #matches() {
    return this.#rows
      .flat()
      .filter(({ role, box }) => role === "box" && box.frame.matches)
      .filter(({ box }) => lineage(box).find(({ frame }) => frame.matches) === box || box === this.#focus)
      .sort((a, b) => b.width - a.width);
  }

  /** Scrolls to the widest match. Returns whether any is drawn. */
  showMatch() {
    const [widest] = this.#matches();
    if (widest) this.#scrollTo(widest, 3);
    return Boolean(widest);
  }

  /** Moves the cursor to the next match. Returns whether any is drawn. */
  nextMatch() {
    const matches = this.#matches();
    this.#moveTo(matches[(matches.findIndex(({ box }) => box === this.#cursor) + 1) % matches.length]);
    return matches.length > 0;
  }

  /** @param {number} [scrolled] how far from the root; by default as it is */
  #place(scrolled) {
    const { element } = this;
    if (!this.#focus || !element.clientWidth) return;
    scrolled ??= this.#rises ? element.scrollHeight - element.clientHeight - element.scrollTop : element.scrollTop;
    this.#rows = layOut(
      this.#focus,
      element.clientWidth,
      this.#unfolds,
      address.has("smaller") ? Number(address.get("smaller")) : undefined,
    );
    this.#canvas.style.height = "0"; // so that it does not hold the old height
    this.#extent.style.height = `${this.#rows.length * FLAME_ROW}px`;
    element.scrollTop = this.#rises ? element.scrollHeight - element.clientHeight - scrolled : scrolled;
    this.#draw();
  }

  /** On the canvas. @param {number} row */
  #top(row) {
    const { scrollHeight, scrollTop } = this.element;
    return (this.#rises ? scrollHeight - (row + 1) * FLAME_ROW : row * FLAME_ROW) - scrollTop;
  }

  #draw() {
    const { clientWidth, clientHeight } = this.element;
    if (!this.#graph || !clientWidth) return;
    const pen = freshPen(this.#canvas, clientWidth, clientHeight);
    const paint = tilePainter(pen, this.#graph, this.#byChange);
    const [first, second] = [this.#top(0), this.#top(1)];
    this.#rows.forEach((tiles, row) => {
      const y = first + row * (second - first);
      if (y > -FLAME_ROW && y < clientHeight) for (const tile of tiles) paint(tile, y);
    });
    const cursor = this.#cursorTile();
    if (cursor && cursor.box === this.#cursor) paintCursor(pen, cursor, this.#top(cursor.row));
    if (!this.#canvas.matches(":hover")) this.#pointer = undefined;
    if (this.#pointer) this.#point(this.#pointer);
  }

  /** @param {MouseEvent} event */
  #tileAt({ clientX, clientY }) {
    const { left, top } = this.#canvas.getBoundingClientRect();
    const rows = Math.floor((clientY - top - this.#top(0)) / FLAME_ROW);
    return this.#rows[this.#rises ? -rows : rows]?.find(
      ({ x, width }) => clientX - left >= x && clientX - left < x + width,
    );
  }

  /** @param {MouseEvent | undefined} event */
  #point(event) {
    const tile = event && this.#tileAt(event);
    this.#pointer = event;
    this.#canvas.style.cursor = tile ? "pointer" : "";
    if (event && tile && this.#graph) showTooltip(event, describeTile(tile, this.#graph));
    else hideTooltip();
  }

  /** @param {import("./flame_layout.js").Tile | undefined} tile */
  #press(tile) {
    if (tile?.role === "folded") {
      this.#unfolds = true;
      this.#place();
    } else if (tile?.role === "omitted" && tile.box === this.#focus) {
      const drawn = this.#rows[tile.row].length - 1;
      address.go({ smaller: `${Number(address.get("smaller")) + drawn}` });
    } else if (tile) {
      this.#zoom(tile.box);
    }
  }

  /** @param {import("./boxes.js").Box} box */
  #zoom(box) {
    this.#cursor = box;
    hideTooltip();
    address.go({ [this.#zoomKey]: pathTo(box), smaller: null, ...this.#choose(box) });
  }

  /** The focus, if the cursor is not drawn. */
  #cursorTile() {
    const tiles = this.#rows.flat().filter(({ role }) => role !== "omitted");
    return tiles.find(({ box }) => box === this.#cursor) ?? tiles.find(({ box }) => box === this.#focus);
  }

  /** @param {number} deeper -1, 0 or 1 @param {number} right likewise */
  #step(deeper, right) {
    const from = this.#cursorTile();
    if (!from) return;
    const row = (this.#rows[from.row + deeper] ?? []).filter(({ role }) => role !== "omitted");
    const [parent, children] = [
      from.box.parent,
      row.filter(({ box, role }) => role !== "box" || box.parent === from.box),
    ];
    if (right) this.#moveTo(row[row.indexOf(from) + right]);
    else if (deeper < 0) this.#moveTo(row.find(({ box, role }) => box === parent || role !== "box"));
    else this.#moveTo(children.sort((a, b) => b.width - a.width)[0]);
  }

  /** @param {import("./flame_layout.js").Tile | undefined} tile */
  #moveTo(tile) {
    if (!tile || !this.#graph) return;
    [this.#cursor, this.#pointer] = [tile.box, undefined];
    address.amend(this.#choose(tile.box));
    this.#scrollTo(tile, 0);
    const { left, top } = this.#canvas.getBoundingClientRect();
    const lines = describeTile(tile, this.#graph);
    this.#spoken.textContent = lines
      .slice(0, 2)
      .map((line) => line && line.textContent)
      .join(", ");
    showTooltip(pointAside(this.element, left + tile.x, top + this.#top(tile.row)), lines);
  }

  /** @param {import("./flame_layout.js").Tile} tile @param {number} margin in rows */
  #scrollTo({ row }, margin) {
    const [top, room] = [this.#top(row), margin * FLAME_ROW];
    if (top < 0) this.element.scrollTop += top - room;
    else if (top + FLAME_ROW > this.element.clientHeight)
      this.element.scrollTop += top + FLAME_ROW + room - this.element.clientHeight;
    this.#draw();
  }
}
