// The command lines that print what the page shows, and the dialog that offers them.

import { address, changed } from "./address.js";
import { byId, copyButton, make } from "./dom.js";
import { FILTER_KEYS } from "./filter.js";

/**
 * @typedef {object} Command
 * @property {string} prints
 * @property {string} name
 * @property {string[]} [operands] after the input
 * @property {import("./address.js").Changes} [flags]
 * @property {string[]} [keys] those of the address that are its flags too; by default the filter's
 *
 * @typedef {object} About what the program was started with
 * @property {string[]} input the words that stand for the database
 * @property {string | null} sourceDir
 * @property {import("./boxes.js").Kind[]} kinds
 * @property {[string, string][]} filter
 * @property {Filter[]} filters
 * @property {string[]} keys
 *
 * @typedef {object} Filter a row of the program's table
 * @property {string} name
 * @property {string} says
 * @property {string | null} [takes]
 * @property {boolean} [isSingle]
 * @property {boolean} [isNumbers]
 * @property {boolean} [namesFunction]
 * @property {boolean} [isStep]
 * @property {boolean} [narrows]
 */

/** For a POSIX shell. @param {string} word */
function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A diff names its input once for each side. @param {Command} command @param {About} about */
function commandLine(
  { name, operands = [], flags = {}, keys = FILTER_KEYS },
  { input: [path, ...importFlags], sourceDir },
) {
  const readsSource = name === "annotate" || "source" in flags;
  const parameters = changed(address.pick(keys), { ...flags, "source-dir": readsSource && sourceDir });
  const words = [...parameters].flatMap(([key, value]) => (value ? [`--${key}`, value] : [`--${key}`]));
  const inputs = [path, ...(name === "diff" ? [path] : []), ...operands];
  const rest = [...(name === "query" || name === "trend" ? [] : importFlags), ...words];
  const looksLikeFlag = inputs.some((word) => word.startsWith("-"));
  return ["perfdata", name, ...(looksLikeFlag ? [...rest, "--", ...inputs] : [...inputs, ...rest])]
    .map(quoted)
    .join(" ");
}

/** @param {Command[]} commands @param {About} about */
export function showCommands(commands, about) {
  byId("commands").replaceChildren(
    ...commands.flatMap((command) => {
      const line = commandLine(command, about);
      return [
        make("dt", {}, command.prints),
        make(
          "dd",
          {},
          make("code", {}, line),
          copyButton("Copy", () => line),
        ),
      ];
    }),
  );
  /** @type {HTMLDialogElement} */ (byId("command-dialog")).showModal();
}
