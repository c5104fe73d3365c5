// A graph as export/flame_page.c writes it, and the tree of boxes that it stands for.

/**
 * Its arrays of numbers are flat lists of records.
 * @typedef {object} Graph
 * @property {boolean} differential
 * @property {string} unit
 * @property {Kind[]} kinds
 * @property {string[]} strings numbered from 1
 * @property {number[]} frames name, object, file, full name, line, kind, key, whether it matches
 * @property {{view: number, name: string, unit: string, heading: string}[]} choices
 * @property {View[]} views
 *
 * @typedef {{name: string, hue: number, saturation: number}} Kind
 *
 * @typedef {object} View
 * @property {number[]} topDown parent, frame, value, self, and then inferred and samples, or base and evidence
 * @property {number[]} bottomUp likewise
 * @property {number[]} functions frame, self, total
 * @property {number} functionCount with those that are not listed
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} fullName
 * @property {string} object
 * @property {string} file
 * @property {number} line
 * @property {number} kind
 * @property {string} key the same for all frames of a function, in every graph
 * @property {boolean} matches
 *
 * @typedef {object} Box
 * @property {Frame} frame
 * @property {number} value with its children's
 * @property {number} self in its function's own code
 * @property {number} ending of the stacks that end here; in an inverted tree, at their outermost function
 * @property {number} samples
 * @property {number} inferred the part of its value in which its frame was restored or joined
 * @property {number} base
 * @property {number} evidence
 * @property {Box | undefined} parent
 * @property {Box[]} children the costliest first
 */

/**
 * @template T
 * @param {number[]} numbers @param {number} size @param {(record: number[]) => T} read
 */
export function records(numbers, size, read) {
  return Array.from({ length: numbers.length / size }, (_, i) => read(numbers.slice(i * size, (i + 1) * size)));
}

/** @param {Graph} graph @returns {Frame[]} */
export function readFrames(graph) {
  return records(graph.frames, 8, (record) => {
    const [name, object, file, fullName] = record.slice(0, 4).map((number) => graph.strings[number - 1] ?? "");
    const [line, kind, key, matches] = record.slice(4);
    return { name, fullName, object, file, line, kind, key: key.toString(36), matches: matches > 0 };
  });
}

/** Returns the root. @param {Graph} graph @param {Frame[]} frames @param {number[]} tree one of a view's */
export function readBoxes(graph, frames, tree) {
  const isInverted = graph.views.some(({ bottomUp }) => bottomUp === tree);
  /** @type {Box[]} */
  const boxes = [];
  records(tree, 6, ([above, frame, value, ending, part, last]) => {
    const [inferred, samples, base, evidence] = graph.differential ? [0, 0, part, last] : [part, last, 0, 0];
    const parent = boxes[above];
    const self = !isInverted || !parent ? ending : parent.parent ? 0 : value;
    const box = { frame: frames[frame], value, self, ending, inferred, samples, base, evidence, parent, children: [] };
    box.parent?.children.push(box);
    boxes.push(box);
  });
  for (const box of boxes) box.children.sort((a, b) => b.value - a.value);
  return boxes[0];
}

/** The cost of the children that the graph lacks. A diff's means do not add up to the last digit.
 * @param {Box} box */
export function omittedCost(box) {
  const rest = box.children.reduce((left, child) => left - child.value, box.value - box.ending);
  return rest > box.value * 1e-13 ? rest : 0;
}

/** Visits the boxes from `start` on, and enters those for which `visit` returns true.
 * @param {Box} start @param {(box: Box) => boolean} visit */
export function walk(start, visit) {
  const pending = [start];
  for (let box; (box = pending.pop());) if (visit(box)) for (const child of box.children) pending.push(child);
}

/** @param {Box} root @param {(frame: Frame) => boolean} test @returns {Box | undefined} */
export function costliestBox(root, test) {
  /** @type {Box | undefined} */
  let best;
  walk(root, (box) => {
    if (best && box.value <= best.value) return false;
    if (box.parent && test(box.frame)) best = box;
    return true;
  });
  return best;
}

/** Those without a match above them, the costliest first. @param {Box} root */
export function outermostMatches(root) {
  /** @type {Box[]} */
  const found = [];
  walk(root, (box) => !box.frame.matches || !found.push(box));
  return found.sort((a, b) => b.value - a.value);
}

/** From the root to the box. @param {Box} box */
export function lineage(box) {
  const boxes = [box];
  for (let above = box.parent; above; above = above.parent) boxes.push(above);
  return boxes.reverse();
}

/** What stands for a box in the address. @param {Box} box */
export function pathTo(box) {
  return lineage(box)
    .slice(1)
    .map(({ frame }) => frame.key)
    .join(".");
}

/** The box at the end of the path, or the last one that the tree has on the way.
 * @param {Box} root @param {string} path */
export function followPath(root, path) {
  let box = root;
  for (const key of path.split(".")) {
    const child = box.children.find(({ frame }) => frame.key === key);
    if (!child) break;
    box = child;
  }
  return box;
}
