// The page's state, which is all in its address: parameters after the "#". A control only changes
// the address, and is itself set from it, so Back, Forward and a pasted link need no code of their own.

import { button, make } from "./dom.js";

/** True is a flag, and false, null and "" remove a key.
 * @typedef {Record<string, string | string[] | boolean | null>} Changes */

/** Browsers limit how often an address may change, so small steps are written after a pause. */
const WRITE_DELAY = 150;

/** @type {(() => void)[]} */
const listeners = [];
let parameters = new URLSearchParams(location.hash.slice(1));
let writeTimer = 0;
/** What the last step was a part of, such as "zoom". */
let gesture = "";

function writeAmendments() {
  if (writeTimer) history.replaceState(null, "", `#${parameters}`);
  clearTimeout(writeTimer);
  writeTimer = 0;
}

function tellListeners() {
  for (const listener of listeners) listener();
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

/** @param {Changes} changes @param {boolean} isStep @param {string} partOf */
function changeAddress(changes, isStep, partOf) {
  const next = changed(parameters, changes);
  if (`${next}` === `${parameters}`) return;
  if (isStep) {
    writeAmendments();
    history.pushState(null, "", `#${next}`);
  } else writeTimer ||= setTimeout(writeAmendments, WRITE_DELAY);
  [parameters, gesture] = [next, partOf];
  tellListeners();
}

addEventListener("beforeunload", writeAmendments);
addEventListener("popstate", () => {
  clearTimeout(writeTimer);
  [writeTimer, gesture, parameters] = [0, "", new URLSearchParams(location.hash.slice(1))];
  tellListeners();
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
  entries: () => [...parameters],
  /** A step, which Back undoes. Changes that follow each other in one gesture are one step.
   * @param {Changes} changes */
  go: (changes, partOf = "") => changeAddress(changes, !partOf || partOf !== gesture, partOf),
  /** For what is not worth a step, such as the current row. @param {Changes} changes */
  amend: (changes) => changeAddress(changes, false, gesture),
  /** Calls it now, after each change, and when something that the parts share has come. So it must do no harm to
   * call it twice. @param {() => void} listener */
  follow(listener) {
    listeners.push(listener);
    listener();
  },
  refresh: tellListeners,
  reload() {
    writeAmendments();
    location.reload();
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
  box.oninput = () => address.go({ [key]: box.value }, key);
  address.follow(() => box.value !== address.get(key) && (box.value = address.get(key)));
  return box;
}

/** The first option is the default. @param {string} label @param {string} key
 * @param {Record<string, string>} options the text for each value @param {Changes} others go with a change */
export function chooser(label, key, options, others = {}) {
  const values = Object.keys(options).sort((a, b) => Number(!b) - Number(!a));
  const select = make(
    "select",
    { "aria-label": label, autocomplete: "off" },
    ...values.map((value) => make("option", { value }, options[value])),
  );
  select.onchange = () => address.go({ [key]: select.selectedIndex > 0 && select.value, ...others });
  address.followKeys([key], () => (select.selectedIndex = Math.max(0, values.indexOf(address.get(key)))));
  return select;
}

/** A button that takes a step. @param {string} text @param {Changes} changes */
export function offer(text, changes) {
  return button(text, () => address.go(changes));
}

/** @param {string} key @param {string} value @returns {Changes} */
export function without(key, value) {
  return { [key]: address.all(key).filter((other) => other !== value) };
}
