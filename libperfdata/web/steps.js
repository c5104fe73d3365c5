// The filter as a row of steps, each of which can be removed, and the dialog that adds one.

import { address, without } from "./address.js";
import { button, byId, make } from "./dom.js";
import { FILTER_KEYS, THREAD_KEYS, about } from "./filter.js";
import { abridged } from "./format.js";
import { chosenTracks } from "./known.js";

const WIDEST_VALUE = 44;

/** @type {Record<string, import("./commands.js").Filter>} */
const STEPS = Object.fromEntries(
  [
    ...about.filters.filter(({ isStep }) => isStep),
    { name: "full-names", says: "Show full names" },
    { name: "whole-stacks", says: "Show the stacks of waits and of memory beyond the program's own code" },
  ].map((step) => [step.name, step]),
);

/** @param {string} key @param {string} value */
export function addStep(key, value) {
  const { takes, isSingle } = STEPS[key];
  const values = [...new Set([...(isSingle ? [] : address.all(key)), value])];
  address.go({ [key]: takes ? values : true, focus: null, smaller: null });
}

/** @param {string} key @param {string} value @param {import("./address.js").Changes} removal */
function chip(key, value, removal) {
  const text = `${key} ${value}`.trim();
  const remove = button(
    "×",
    () => {
      address.go(removal);
      byId("add-step").focus();
    },
    { "aria-label": `Remove ${text}` },
  );
  return make(
    "li",
    { title: `${STEPS[key]?.says ?? key}\n${value}` },
    make("b", {}, key),
    abridged(value, WIDEST_VALUE),
    remove,
  );
}

/** @param {string} key */
function namesOfChosen(key) {
  const names = new Set(chosenTracks().map((track) => (key === "pid" ? track.processName : track.name)));
  return names.size ? ` (${[...names].slice(0, WIDEST_VALUE).join(", ")})` : "";
}

/** @param {string} key */
function chipsOf(key) {
  const values = address.all(key);
  if (key === "from" && values.length && address.has("to"))
    return [chip(key, `${values[0]} s to ${address.get("to")} s`, { from: null, to: null })];
  if (!values.length || (key === "to" && address.has("from"))) return [];
  if (key === "from" || key === "to") return [chip(key, `${values[0]} s`, { [key]: null })];
  const names = THREAD_KEYS.includes(key) ? namesOfChosen(key) : "";
  if (STEPS[key].isNumbers) return [chip(key, `${values.join(",")}${names}`, { [key]: null })];
  return values.map((value) => chip(key, value, without(key, value)));
}

function startDialog() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("step-dialog"));
  const kind = make(
    "select",
    { "aria-label": "Step" },
    ...Object.entries(STEPS).map(([value, { says }]) => make("option", { value }, `${value}: ${says}`)),
  );
  const value = make("input", { required: "", autocomplete: "off", spellcheck: "false" });
  const form = make(
    "form",
    { method: "dialog" },
    kind,
    value,
    make("button", {}, "Add"),
    button("Cancel", () => dialog.close()),
  );
  const adapt = () => {
    const takes = STEPS[kind.value].takes ?? "";
    value.disabled = !takes;
    value.placeholder = value.ariaLabel = takes;
    value.value = STEPS[kind.value].namesFunction ? address.get("function") : "";
  };
  kind.onchange = adapt;
  form.onsubmit = () => addStep(kind.value, value.value);
  dialog.append(form);
  byId("add-step").onclick = () => {
    adapt();
    dialog.showModal();
  };
}

export function startSteps() {
  const keys = [...FILTER_KEYS, "whole-stacks"].filter((key) => key in STEPS);
  startDialog();
  byId("clear-steps").onclick = () => address.go(Object.fromEntries(keys.map((key) => [key, null])));
  let shown = "?";
  address.follow(() => {
    if (shown === (shown = `${address.pick(keys)} ${namesOfChosen("tid")}`)) return;
    byId("steps").replaceChildren(...keys.flatMap(chipsOf));
    byId("clear-steps").hidden = byId("steps").childElementCount < 2;
  });
}
