// Figures and names as text.

const UNITS = new Map([
  ["nanoseconds", [" ns", " µs", " ms", " s"]],
  ["bytes", [" B", " KiB", " MiB", " GiB"]],
]);

/** @param {number} value @param {string} unit */
export function amount(value, unit) {
  if (unit === "share") return percent(value, 1);
  const units = UNITS.get(unit) ?? ["", " k", " M", " G", " T"];
  const factor = unit === "bytes" ? 1024 : 1000;
  let step = 0;
  for (; value >= factor && step < units.length - 1; step++) value /= factor;
  return Number(value.toPrecision(4)) + units[step];
}

/** It rounds a half to the even digit, as the program's reports do.
 * @param {number} value @param {number} whole */
export function percent(value, whole) {
  const share = whole ? (100 * value) / whole : 0;
  const isHalf = (share * 8) % 2 === 1;
  return `${(isHalf ? (2 * Math.round(share * 50)) / 100 : share).toFixed(2)}%`;
}

/** @param {number} count */
export function grouped(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count @param {string} noun */
export function counted(count, noun, plural = `${noun}s`) {
  return `${grouped(count)} ${count === 1 ? noun : plural}`;
}

/** As the flags take it. @param {number} nanoseconds */
export function seconds(nanoseconds) {
  return (nanoseconds / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {string} text @param {number} most letters */
export function abridged(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}
