// The processes and threads of a recording as the rows of a timeline.

import { address, without } from "./address.js";
import { records } from "./boxes.js";
import { numberList } from "./filter.js";

/**
 * @typedef {object} Track of one thread
 * @property {number} number
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {string} processName
 * @property {number} first when it was seen
 * @property {number} last
 * @property {number} cost
 * @property {boolean} hasStates the recording has its switches
 *
 * @typedef {object} Process
 * @property {string} id
 * @property {string} name its command in short, if that was recorded
 * @property {string} [command]
 * @property {Track[]} tracks
 * @property {Process[]} children
 * @property {number} maker the track that started it, or -1
 *
 * @typedef {object} Row
 * @property {string} id as the program knows it
 * @property {"process" | "thread" | "both"} stands for what; "both" is a process of one thread
 * @property {string} name
 * @property {Track[]} tracks
 * @property {number} cost in the time that is on the screen
 * @property {number} first
 * @property {number} last
 * @property {number} depth in the tree of processes
 * @property {boolean} [isOpen]
 *
 * @typedef {{cost: number, whole: number, first: number, name: string}} Rank
 * @typedef {{unit: string, tracks: number[], names: string[]}} TracksAnswer
 */

/** A process with more starts closed, unless it has most of the cost. */
const MOST_OPEN_THREADS = 16;

/** @type {Record<string, (a: Rank, b: Rank) => number>} */
const ORDERS = {
  "": (a, b) => b.cost - a.cost || b.whole - a.whole,
  start: (a, b) => a.first - b.first,
  name: (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)),
};

/** @param {Row["stands"]} stands @param {string} name @param {Track[]} tracks @param {number[]} costs
 * @returns {Row & Rank} */
function makeRow(stands, name, tracks, costs) {
  return {
    id: `${stands === "process" ? "p" : "t"}${tracks[0].number}`,
    stands,
    name,
    tracks,
    depth: 0,
    cost: tracks.reduce((sum, { number }) => sum + costs[number], 0),
    whole: tracks.reduce((sum, { cost }) => sum + cost, 0),
    first: tracks.reduce((least, { first }) => Math.min(least, first), Infinity),
    last: tracks.reduce((most, { last }) => Math.max(most, last), 0),
  };
}

export class Tracks {
  /** @type {Map<number, Track>} */
  byNumber = new Map();
  /** @type {Map<Track, Process>} */
  #processOf = new Map();
  /** @type {Process[]} A parent comes before its children. */
  #processes;
  /** @type {Process[]} */
  #roots = [];
  end = 1;
  hasSpans = false;
  hasCommands = false;

  /** @param {TracksAnswer} answer */
  constructor({ unit, tracks, names }) {
    /** @type {Map<number, Process>} */
    const processes = new Map();
    records(tracks, 14, ([number, pid, tid, maker, key, ...rest]) => {
      const [name = "", processName = name, command, brief] = rest.slice(0, 4).map((text) => names[text - 1]);
      const [first, last, cost, pauses, spans] = rest.slice(4);
      const track = { number, pid, tid, name, processName, first, last, cost, hasStates: pauses > 0 };
      const process = processes.get(key) ?? { id: `p${number}`, name: "", tracks: [], children: [], maker };
      process.tracks.push(track);
      process.command = command;
      process.name = brief?.replace(/(?<= )\S*\/(?=\S)/g, "") ?? (process.tracks.length > 1 ? processName : name);
      processes.set(key, process);
      this.#processOf.set(track, process);
      this.byNumber.set(number, track);
      this.end = Math.max(this.end, last + 1);
      this.hasSpans ||= spans > 0;
      this.hasCommands ||= command !== undefined;
    });
    this.unit = unit;
    this.isTime = unit === "nanoseconds";
    for (const process of processes.values()) {
      const maker = this.byNumber.get(process.maker);
      (maker ? this.processOf(maker).children : this.#roots).push(process);
    }
    this.#processes = [...this.#roots];
    for (const { children } of this.#processes) for (const child of children) this.#processes.push(child);
  }

  /** @param {Track} track */
  processOf(track) {
    return /** @type {Process} */ (this.#processOf.get(track));
  }

  /** The command of a process's only thread, or else the thread's name. @param {Track} track */
  titleOf(track) {
    const { tracks, name } = this.processOf(track);
    return tracks.length > 1 ? track.name : name;
  }

  /** Those that have the text of "Find threads" in their own or their process's name, or as their id. */
  found() {
    const sought = address.get("threads").trim().toLowerCase();
    /** @param {string} name @param {number} id */
    const matches = (name, id) => name.toLowerCase().includes(sought) || `${id}` === sought;
    return [...this.byNumber.values()].filter(
      (track) =>
        matches(track.name, track.tid) ||
        matches(this.processOf(track).command ?? this.processOf(track).name, track.pid),
    );
  }

  /** Each process is followed by its threads, and then by its children. Its place goes by all of those.
   * @param {number[]} costs by track @param {Set<number>} chosen */
  rows(costs, chosen) {
    const order = ORDERS[Object.hasOwn(ORDERS, address.get("order")) ? address.get("order") : ""];
    const [found, open, closed] = [new Set(this.found()), address.all("open"), address.all("closed")];
    /** @type {Map<Process, Rank & {row: Row & Rank}>} */
    const ranks = new Map();
    const rankOf = (/** @type {Process} */ process) => /** @type {Rank & {row: Row & Rank}} */ (ranks.get(process));
    for (const process of [...this.#processes].reverse()) {
      const row = makeRow(process.tracks.length > 1 ? "process" : "both", process.name, process.tracks, costs);
      const sum = (/** @type {"cost" | "whole"} */ key) =>
        process.children.reduce((total, child) => total + rankOf(child)[key], row[key]);
      ranks.set(process, { ...row, row, cost: sum("cost"), whole: sum("whole") });
    }
    /** @param {Process[]} processes @param {number} depth */
    const inOrder = (processes, depth) =>
      [...processes]
        .sort((a, b) => order(rankOf(a), rankOf(b)))
        .map((process) => ({ process, depth }))
        .reverse();
    const whole = this.#roots.reduce((sum, root) => sum + rankOf(root).whole, 0);
    /** @type {Row[]} */
    const rows = [];
    for (let next, pending = inOrder(this.#roots, 0); (next = pending.pop());) {
      const { process, depth } = next;
      const shown = process.tracks.filter((track) => found.has(track));
      const picked = shown.filter(({ number }) => chosen.has(number)).length;
      const mustOpen = address.has("threads") || (picked > 0 && picked < shown.length);
      const startsOpen = mustOpen || shown.length <= MOST_OPEN_THREADS || 2 * rankOf(process).row.whole >= whole;
      const isOpen = open.includes(process.id) || (startsOpen && !closed.includes(process.id));
      if (shown.length) rows.push({ ...rankOf(process).row, depth, isOpen });
      if (isOpen && process.tracks.length > 1)
        for (const row of shown.map((track) => makeRow("thread", track.name, [track], costs)).sort(order))
          rows.push({ ...row, depth });
      for (const child of inOrder(process.children, depth + Number(shown.length > 0))) pending.push(child);
    }
    return rows;
  }

  /** The filter that chooses just these. @param {Iterable<Track>} tracks @returns {import("./address.js").Changes} */
  choice(tracks) {
    const all = new Set(tracks);
    const whole = this.#processes.filter((process) => process.tracks.every((track) => all.has(track)));
    const byProcess = whole.reduce((sum, process) => sum + process.tracks.length, 0) === all.size;
    const ids = [...all].map(({ pid, tid }) => (byProcess ? pid : tid)).filter((id) => id >= 0);
    return { pid: null, tid: null, comm: null, [byProcess ? "pid" : "tid"]: numberList(ids) };
  }
}

/** Opens or closes a process. @param {string} id @param {boolean} opens */
export function toggleProcess(id, opens) {
  const [gains, loses] = opens ? ["open", "closed"] : ["closed", "open"];
  address.amend({ [gains]: [...new Set([...address.all(gains), id])], ...without(loses, id) });
}
