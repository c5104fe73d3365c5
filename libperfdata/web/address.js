// The page's state, which is all in its address: parameters after the "#". A control only changes
// the address, and is itself set from it, so Back, Forward and a pasted link need no code of their own.

import { make } from "./dom.js";

/** True is a flag, and false, null and "" remove a key.
 * @typedef {Record<string, string | string[] | boolean | null>} Changes */

/** Browsers limit how often an address may change, so small steps are written after a pause. */
const WRITE_DELAY = 150;

/** @type {(() => void)[]} */
const listeners = [];
let parameters = new URLSearchParams(location.hash.slice(1));
let writeTimer = 0;

/** @param {boolean} replaces */
function writeAddress(replaces) {
  clearTimeout(writeTimer);
  writeTimer = 0;
  if (replaces) location.replace(`#${parameters}`);
  else location.hash = `#${parameters}`;
}

/** @param {URLSearchParams} start @param {Changes} changes */
export function changed(start, changes) {
  const result = new URLSearchParams(start);
  for (const [key, value] of Object.entries(changes)) {
    if (value && !Array.isArray(value)) result.set(key, value === true ? "" : value);
    else result.delete(key);
    if (Array.isArray(value)) for (const item of value) result.append(key, item);
  }
  return result;
}

/** @param {Changes} changes @param {boolean} isStep */
function changeAddress(changes, isStep) {
  const next = changed(parameters, changes);
  if (`${next}` === `${parameters}`) return;
  if (isStep && writeTimer) writeAddress(true);
  parameters = next;
  if (isStep) writeAddress(false);
  else writeTimer ||= setTimeout(() => writeAddress(true), WRITE_DELAY);
  for (const listener of listeners) listener();
}

addEventListener("hashchange", ({ newURL }) => {
  const next = new URLSearchParams(location.hash.slice(1));
  if (writeTimer || newURL !== location.href || `${next}` === `${parameters}`) return;
  parameters = next;
  for (const listener of listeners) listener();
});

export const address = {
  /** @param {string} key */
  get: (key) => parameters.get(key) ?? "",
  /** @param {string} key */
  all: (key) => parameters.getAll(key),
  /** @param {string} key */
  has: (key) => parameters.has(key),
  /** The parameters of these keys, in their order. @param {string[]} keys */
  pick: (keys) => new URLSearchParams(keys.flatMap((key) => parameters.getAll(key).map((value) => [key, value]))),
  /** A step, which Back undoes. @param {Changes} changes */
  go: (changes) => changeAddress(changes, true),
  /** Amends the last step. @param {Changes} changes */
  amend: (changes) => changeAddress(changes, false),
  /** Calls it now, and after each change. @param {() => void} listener */
  follow(listener) {
    listeners.push(listener);
    listener();
  },
  /** Calls it now, and when one of these keys changes. @param {string[]} keys @param {() => void} listener */
  followKeys(keys, listener) {
    let last = "?";
    address.follow(() => last !== (last = `${address.pick(keys)}`) && listener());
  },
};

/** A check box for a flag. @param {string} text @param {string} key @param {Changes} others go with a change */
export function flagBox(text, key, others = {}) {
  const box = make("input", { type: "checkbox", autocomplete: "off" });
  box.onchange = () => address.go({ [key]: box.checked, ...others });
  address.follow(() => (box.checked = address.has(key)));
  return make("label", {}, box, text);
}

/** Typing in it is one step. @param {string} label @param {string} key */
export function searchBox(label, key, hint = label) {
  const box = make("input", {
    type: "search",
    id: key,
    placeholder: hint,
    "aria-label": label,
    autocomplete: "off",
    spellcheck: "false",
  });
  box.oninput = () => (box.value && address.has(key) ? address.amend : address.go)({ [key]: box.value });
  address.follow(() => box.value !== address.get(key) && (box.value = address.get(key)));
  return box;
}

/** The first option is the default. @param {string} label @param {string} key
 * @param {Record<string, string>} options the text for each value */
export function chooser(label, key, options) {
  const select = make(
    "select",
    { "aria-label": label, autocomplete: "off" },
    ...Object.entries(options).map(([value, text]) => make("option", { value }, text)),
  );
  select.onchange = () => address.go({ [key]: select.selectedIndex > 0 && select.value });
  address.follow(() => (select.selectedIndex = Math.max(0, Object.keys(options).indexOf(address.get(key)))));
  return select;
}
