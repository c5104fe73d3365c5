// The threads of a recording as the rows of a timeline, and which of them the filter has chosen.

import { address } from "./address.js";
import { records } from "./boxes.js";

/**
 * @typedef {object} Track of one thread
 * @property {number} number
 * @property {number} pid
 * @property {number} tid
 * @property {string} name
 * @property {number} first when it was seen
 * @property {number} last
 * @property {number} cost
 * @property {boolean} hasStates the recording has its switches
 *
 * @typedef {object} Row
 * @property {string} id as the program knows it
 * @property {"process" | "thread" | "both"} stands for what; "both" is a process of one thread
 * @property {string} name
 * @property {Track[]} tracks
 * @property {number} cost
 * @property {number} first
 * @property {boolean} [isOpen]
 *
 * @typedef {{unit: string, tracks: number[], names: string[]}} TracksAnswer
 */

/** A process with more starts closed, unless it is the only one. */
const MOST_OPEN_THREADS = 16;

/** @type {Record<string, (a: Row, b: Row) => number>} */
const ORDERS = {
  "": (a, b) => b.cost - a.cost,
  start: (a, b) => a.first - b.first,
  name: (a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)),
};

/** @param {Row["stands"]} stands @param {string} name @param {Track[]} tracks @returns {Row} */
function makeRow(stands, name, tracks) {
  return {
    id: `${stands === "process" ? "p" : "t"}${tracks[0].number}`,
    stands,
    name,
    tracks,
    cost: tracks.reduce((sum, { cost }) => sum + cost, 0),
    first: tracks.reduce((least, { first }) => Math.min(least, first), Infinity),
  };
}

export class Tracks {
  /** @type {Map<number, Track>} */
  byNumber = new Map();
  /** @type {Row[]} */
  #processes;
  end = 1;
  cost = 0;

  /** @param {TracksAnswer} answer */
  constructor({ unit, tracks, names }) {
    /** @type {Map<number, {name: string, members: Track[]}>} */
    const processes = new Map();
    records(tracks, 10, ([number, pid, tid, process, comm, processComm, first, last, cost, pauses]) => {
      const track = { number, pid, tid, name: names[comm - 1] ?? "", first, last, cost, hasStates: pauses > 0 };
      if (!processes.has(process)) processes.set(process, { name: names[processComm - 1] ?? track.name, members: [] });
      processes.get(process)?.members.push(track);
      this.byNumber.set(number, track);
      this.end = Math.max(this.end, last + 1);
      this.cost += cost;
    });
    this.unit = unit;
    this.isTime = unit === "nanoseconds";
    this.#processes = [...processes.values()].map(({ name, members }) =>
      members.length > 1 ? makeRow("process", name, members) : makeRow("both", members[0].name, members),
    );
  }

  /** Those that the address asks for, in its order. */
  rows() {
    const sought = address.get("threads").toLowerCase();
    const order = ORDERS[address.get("order")] ?? ORDERS[""];
    const toggled = new Set(address.all("toggled"));
    /** @param {string} name @param {number} id */
    const matches = (name, id) => name.toLowerCase().includes(sought) || `${id}` === sought;
    return [...this.#processes].sort(order).flatMap((process) => {
      const { name, tracks, id } = process;
      const shown = matches(name, tracks[0].pid) ? tracks : tracks.filter((track) => matches(track.name, track.tid));
      if (!shown.length || process.stands === "both") return shown.length ? [process] : [];
      const startsOpen = shown.length <= MOST_OPEN_THREADS || this.#processes.length === 1 || shown !== tracks;
      process.isOpen = startsOpen !== toggled.has(id);
      return [
        process,
        ...(process.isOpen ? shown.map((track) => makeRow("thread", track.name, [track])).sort(order) : []),
      ];
    });
  }

  /** @param {Track} track */
  processOf(track) {
    return this.#processes.find(({ tracks }) => tracks.includes(track));
  }

  /** Chooses a row, or leaves it again. @param {Row} row @param {boolean} keepsOthers */
  choose(row, keepsOthers) {
    const isChosen = chosenTest();
    const before = [...this.byNumber.values()].filter(isChosen);
    const leaves = row.tracks.every(isChosen) && (keepsOthers || before.length === row.tracks.length);
    const after = new Set(keepsOthers ? before : []);
    for (const track of row.tracks) after[leaves ? "delete" : "add"](track);
    const whole = this.#processes.filter(({ tracks }) => tracks.every((track) => after.has(track)));
    const byProcess = whole.reduce((sum, { tracks }) => sum + tracks.length, 0) === after.size;
    address.go({
      pid: byProcess && whole.map(({ tracks }) => `${tracks[0].pid}`),
      tid: !byProcess && [...after].map(({ tid }) => `${tid}`),
    });
  }
}

/** Whether the filter names a track by its ids. */
export function chosenTest() {
  const [pids, tids] = ["pid", "tid"].map((key) => new Set(address.all(key).map(Number)));
  return (/** @type {Track} */ { pid, tid }) =>
    pids.size + tids.size > 0 && (!pids.size || pids.has(pid)) && (!tids.size || tids.has(tid));
}

/** Opens or closes a process. @param {Row} row */
export function toggleProcess({ id }) {
  const toggled = address.all("toggled");
  address.amend({ toggled: toggled.includes(id) ? toggled.filter((other) => other !== id) : [...toggled, id] });
}
