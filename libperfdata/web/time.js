// The upper part of the page, which shows time as a timeline or as a heat map.

import { address, chooser } from "./address.js";
import { bindKeys, button, byId, make } from "./dom.js";
import { SHAPE_KEYS, question, readSpan, spanChanges } from "./filter.js";
import { HeatMap } from "./heatmap.js";
import { readWindow, windowChanges, zoomWindow } from "./ranges.js";
import { Asker } from "./server.js";
import { Timeline } from "./timeline.js";
import { Tracks } from "./tracks.js";

export class TimePane {
  /** @type {Tracks | undefined} */
  #tracks;
  /** @type {Asker<import("./tracks.js").TracksAnswer>} */
  #asker = new Asker("tracks", (answer) => {
    this.#tracks = new Tracks(answer);
    this.#update();
    return answer.tracks.length ? "" : "No sample has a time. Record without --no-timestamp to see a timeline.";
  });
  #toSelection = button("Zoom to selection", () => {
    const [span, end] = [readSpan(), this.#tracks?.end];
    if (span && end) address.go(windowChanges([span[0], Math.min(span[1], end)], end));
  });
  #toAll = button("Show all", () => address.go({ window: null }));
  #body = make("div", { class: "covered" });
  #views;

  /** @param {import("./boxes.js").Kind[]} kinds */
  constructor(kinds) {
    this.#views = new Map(
      /** @type {[string, Timeline | HeatMap][]} */ ([
        ["", new Timeline(kinds)],
        ["heat", new HeatMap()],
      ]),
    );
    const views = [...this.#views.values()];
    this.#body.append(...views.map(({ element }) => element), this.#asker.notice);
    byId("time").append(
      make(
        "nav",
        {},
        chooser("View of time", "time", { "": "Timeline", heat: "Heat map", none: "No timeline" }),
        ...views.flatMap(({ controls }) => controls),
        this.#toSelection,
        this.#toAll,
        ...views.map(({ legend }) => legend),
      ),
      this.#body,
    );
  }

  start() {
    bindKeys(this.#body, {
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      Escape: () => address.go(readSpan() ? spanChanges(undefined) : { pid: null, tid: null }),
    });
    bindKeys(document.body, {
      z: () => this.#toSelection.click(),
      0: () => this.#toAll.click(),
      t: () => this.#visit(),
    });
    address.follow(() => this.#update());
  }

  get #shown() {
    return this.#views.get(address.get("time"));
  }

  #update() {
    const shown = this.#shown;
    this.#body.hidden = this.#toSelection.hidden = this.#toAll.hidden = !shown;
    this.#toSelection.disabled = !readSpan();
    this.#toAll.disabled = !address.has("window");
    const isKnown = shown && this.#asker.ask(question({}, SHAPE_KEYS));
    for (const view of this.#views.values()) {
      for (const part of [view.element, view.legend, ...view.controls]) part.hidden = view !== shown;
      if (view !== shown || !isKnown) view.withdraw();
    }
    if (isKnown && this.#tracks) shown.show(this.#tracks);
    if (!shown) this.#asker.withdraw();
  }

  /** @param {number} factor */
  #zoom(factor) {
    const [start, stop] = readWindow(this.#tracks?.end ?? 1);
    if (this.#tracks) zoomWindow(this.#tracks.end, factor, this.#shown?.time ?? (start + stop) / 2);
  }

  /** Takes the keys there, or on to the other view if they are there already. */
  #visit() {
    const isThere = this.#body.contains(document.activeElement);
    if (isThere || !this.#shown) address.go({ time: !address.has("time") && "heat" });
    this.#shown?.focused.focus();
  }
}
