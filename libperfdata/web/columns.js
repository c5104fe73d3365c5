// Asking for the sums that a graph over time is drawn from.

import { question } from "./filter.js";
import { Asker } from "./server.js";
import { readColumns } from "./timeline_painter.js";

/** @typedef {import("./timeline_painter.js").Columns} Columns */

const COLUMN_PIXELS = 2;

/** The columns of some rows. Until new ones come, the old ones are drawn at the new scale. */
export class ColumnStore {
  /** @type {Map<string, Columns>} */
  byRow = new Map();
  #asked = { rows: [""], start: 0, step: 0 };
  asker;

  /** @param {() => void} draw */
  constructor(draw) {
    this.asker = new Asker("columns", (/** @type {{rows: import("./timeline_painter.js").Layers[]}} */ answer) => {
      const { rows, start, step } = this.#asked;
      this.byRow = new Map(answer.rows.map((layers, i) => [rows[i], readColumns(layers, start, step)]));
      draw();
    });
  }

  /** @param {string[]} rows @param {import("./filter.js").Span} span @param {number} width @param {string[]} keys */
  ask(rows, [start, stop], width, keys) {
    const step = Math.ceil(((stop - start) * COLUMN_PIXELS) / width);
    const columns = Math.ceil((stop - start) / step);
    this.#asked = { rows, start, step };
    this.asker.ask(
      question({ row: rows, start: `${start}`, step: `${step}`, columns: `${columns}`, spread: true }, keys),
    );
  }
}
