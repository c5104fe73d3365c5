// Figures and names as text.

/** @param {number} value @param {boolean} isTime in nanoseconds */
export function amount(value, isTime) {
  const units = isTime ? [" ns", " µs", " ms", " s"] : ["", " k", " M", " G", " T"];
  const step = Math.min(units.length - 1, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return Number((value / 1000 ** step).toPrecision(4)) + units[step];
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
