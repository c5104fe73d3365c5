// The upper part of the page, which shows time as a timeline or as a heat map.

import { address, chooser } from "./address.js";
import { bindKeys, button, byId, make } from "./dom.js";
import { readSpan, spanChanges } from "./filter.js";
import { HeatMap } from "./heatmap.js";
import { runs, showsTime, threads, tracks } from "./known.js";
import { Overview } from "./overview.js";
import { readWindow, windowChanges, zoomWindow } from "./ranges.js";
import { allAnswers } from "./server.js";
import { Timeline } from "./timeline.js";

const HINT = "Drag to select a time, and click a thread to choose it. Ctrl+wheel zooms.";

export class TimePane {
  #timeline;
  #overview;
  #note = make("p", { class: "notice empty" });
  #toSelection = button("Zoom to selection", () => {
    const [span, end] = [readSpan(), tracks.value?.end];
    if (span && end) address.go(windowChanges([span[0], Math.min(span[1], end)], end));
  });
  #toAll = button("Show all", () => address.go({ window: null }));
  #body = make("div", { class: "covered" });
  #views;

  /** @param {import("./boxes.js").Kind[]} kinds */
  constructor(kinds) {
    this.#timeline = new Timeline(kinds);
    this.#overview = new Overview(kinds);
    this.#views = new Map(
      /** @type {[string, Timeline | HeatMap][]} */ ([
        ["", this.#timeline],
        ["heat", new HeatMap()],
      ]),
    );
    const views = [...this.#views.values()];
    this.#body.append(this.#overview.element, ...views.map(({ element }) => element));
    this.#body.append(this.#note, threads.notice, tracks.notice);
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
      Escape: () => address.go(readSpan() ? spanChanges(undefined) : { pid: null, tid: null, comm: null }),
    });
    bindKeys(document.body, {
      "+": () => this.#zoom(0.5),
      "=": () => this.#zoom(0.5),
      "-": () => this.#zoom(2),
      z: () => this.#toSelection.click(),
      0: () => this.#toAll.click(),
      t: () => this.#visit(),
    });
    address.follow(() => this.#update());
  }

  /** Shows a time of a thread. @param {number} tid @param {import("./filter.js").Span} span */
  async pointAt(tid, span) {
    address.amend({ time: null });
    await allAnswers();
    this.#timeline.pointAt(tid, span);
  }

  get #shown() {
    return showsTime() ? (this.#views.get(address.get("time")) ?? this.#timeline) : undefined;
  }

  #update() {
    const [shown, hasTimes] = [this.#shown, runs.last?.hasTimes !== false];
    byId("time").hidden = !hasTimes || address.get("tab") === "history";
    byId("hint").textContent = !hasTimes
      ? "There is no timeline, since these stacks have no times."
      : shown
        ? HINT
        : "";
    this.#note.textContent =
      tracks.value?.byNumber.size === 0 ? "No sample has a time. Record without --no-timestamp to see a timeline." : "";
    this.#body.hidden = this.#toSelection.hidden = this.#toAll.hidden = !shown;
    this.#toSelection.disabled = !readSpan();
    this.#toAll.disabled = !address.has("window");
    for (const view of this.#views.values()) {
      for (const part of [view.element, view.legend, ...view.controls]) part.hidden = view !== shown;
      if (view !== shown || !tracks.value) view.withdraw();
    }
    if (tracks.value) shown?.show(tracks.value);
    if (shown) this.#overview.show();
  }

  /** Towards the selection if that is on the screen, or else about the cursor. @param {number} factor */
  #zoom(factor) {
    const end = this.#shown && tracks.value?.end;
    if (!end) return;
    const [[start, stop], [from, to] = [Infinity, 0]] = [readWindow(end), readSpan()];
    const [middle, reach] = [(Math.max(from, start) + Math.min(to, stop)) / 2, ((stop - start) * factor) / 2];
    if (from < stop && to > start) address.go(windowChanges([middle - reach, middle + reach], end), "zoom");
    else zoomWindow(end, factor, this.#shown?.time ?? (start + stop) / 2);
  }

  /** Takes the keys there, or on to the other view if they are there already. */
  #visit() {
    const isThere = this.#body.contains(document.activeElement);
    if (isThere || !this.#shown) address.go({ time: !address.has("time") && "heat" });
    this.#shown?.focused.focus();
  }
}
