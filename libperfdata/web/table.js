// A table with a current row, which a click or the arrow keys move. Its text can be selected.

import { bindKeys, button, clamp, hasSelection, make, offerToCopy } from "./dom.js";
import { amount, baseName, percent } from "./format.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string | Node} title
 * @property {string} style the class of its cells
 * @property {(row: Row) => string | Node} cell
 */

const PAGE_ROWS = 15;
let tableCount = 0;

/** @template Row */
export class Table {
  #head = make("tr");
  #body = make("tbody");
  #id = `table-${++tableCount}`;
  /** @type {Row[]} */
  #rows = [];
  #place = -1;
  #actions;

  element = make("table", { class: "rows", tabindex: "0", role: "grid" }, make("thead", {}, this.#head), this.#body);

  /**
   * @param {string} label
   * @param {object} actions
   * @param {(row: Row) => string} actions.name is copied, and is the row's tooltip
   * @param {(row: Row) => void} [actions.choose] when it becomes the current row
   * @param {(row: Row) => void} [actions.open] on Enter or a double click
   * @param {(row: Row, element: HTMLTableRowElement) => void} [actions.adorn]
   */
  constructor(label, actions) {
    this.#actions = actions;
    this.element.setAttribute("aria-label", label);
    this.#body.onclick = ({ target }) => {
      const row = /** @type {HTMLElement} */ (target).closest("tr");
      if (row?.isConnected && !hasSelection()) this.move(row.sectionRowIndex);
    };
    const open = () => this.current && actions.open?.(this.current);
    this.#body.ondblclick = ({ target }) => {
      if (!actions.open || /** @type {HTMLElement} */ (target).closest("button")) return;
      getSelection()?.removeAllRanges();
      open();
    };
    offerToCopy(this.element, () => this.current && actions.name(this.current));
    bindKeys(this.element, {
      ArrowUp: () => this.move(this.#place - 1),
      ArrowDown: () => this.move(this.#place + 1),
      PageUp: () => this.move(this.#place - PAGE_ROWS),
      PageDown: () => this.move(this.#place + PAGE_ROWS),
      Home: () => this.move(0),
      End: () => this.move(Infinity),
      Enter: open,
    });
    this.#head.onkeydown = (event) => (event.key === "Enter" && event.stopPropagation()) || true;
  }

  /** @returns {Row | undefined} */
  get current() {
    return this.#rows[this.#place];
  }

  /** @param {Column<Row>[]} columns @param {Row[]} rows */
  fill(columns, rows) {
    this.mark(() => false);
    this.#rows = rows;
    const hadFocus = this.#head.contains(document.activeElement);
    this.#head.replaceChildren(...columns.map(({ title, style }) => make("th", { class: style }, title)));
    if (hadFocus) this.element.focus({ preventScroll: true });
    this.#body.replaceChildren();
    rows.forEach((row, place) => {
      const element = make(
        "tr",
        { id: `${this.#id}-${place}`, title: this.#actions.name(row) },
        ...columns.map(({ cell, style }) => make("td", { class: style }, cell(row))),
      );
      this.#actions.adorn?.(row, element);
      this.#body.append(element);
    });
  }

  /** Makes the first such row the current one, without choosing it. @param {(row: Row) => boolean} test */
  mark(test) {
    if (!this.current || !test(this.current)) this.#markPlace(this.#rows.findIndex(test));
  }

  /** Sets some rows apart. @param {(row: Row) => boolean} test */
  tint(test) {
    this.#rows.forEach((row, place) => this.#body.rows[place].classList.toggle("tinted", test(row)));
  }

  /** @param {number} place */
  #markPlace(place) {
    this.#body.rows[this.#place]?.removeAttribute("aria-selected");
    this.#place = place;
    this.#body.rows[place]?.setAttribute("aria-selected", "true");
    this.element.setAttribute("aria-activedescendant", this.#body.rows[place]?.id ?? "");
  }

  /** @param {number} place */
  move(place) {
    this.#markPlace(clamp(place, 0, this.#rows.length - 1));
    this.reveal("nearest");
    if (this.current) this.#actions.choose?.(this.current);
  }

  /** @param {ScrollLogicalPosition} block */
  reveal(block) {
    const row = this.#body.rows[this.#place];
    (row?.querySelector(".mark") ?? row?.cells[0])?.scrollIntoView({ block, inline: "nearest" });
  }
}

/** A share with a bar behind it. Nothing is an empty cell. @param {number} cost @param {number} whole */
export function shareCell(cost, whole) {
  const cell = make("span", { class: "share" }, cost ? percent(cost, whole) : "");
  cell.style.setProperty("--share", percent(cost, whole));
  return cell;
}

/**
 * The share and the amount of one cost.
 * @template {string} Key
 * @param {Key} key @param {string | Node} title @param {number} whole @param {string} unit
 * @returns {Column<Record<Key, number>>[]}
 */
export function costColumns(key, title, whole, unit) {
  return [
    { title, style: "number", cell: (row) => shareCell(row[key], whole) },
    { title: "", style: "number faint", cell: (row) => (row[key] ? amount(row[key], unit) : "") },
  ];
}

/** @type {Column<{object?: string}>} */
export const OBJECT_COLUMN = { title: "Object", style: "object faint", cell: ({ object }) => baseName(object ?? "") };

/** @param {string} title @param {boolean} isSorted @param {() => void} sort */
export function sortButton(title, isSorted, sort) {
  return button(title, sort, { "aria-pressed": `${isSorted}`, title: `Sort by ${title.toLowerCase()} cost` });
}
