// The search of a page that has no server, by the rules of view/name_search.c. It runs in a worker,
// which is ended if an expression takes too long.

const SEARCH_SECONDS = 1.5;

/** Runs in the worker, so it uses nothing else of this module.
 * @param {{text: string, names: string[][]}} question the short names, and the full ones */
function findMatches({ text, names }) {
  const flags = text === text.toLowerCase() ? "i" : "";
  const plain = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  /** @type {string | undefined} */
  let reason;
  for (const source of [plain, text, plain.replaceAll("\\*", ".*")]) {
    try {
      const expression = new RegExp(source, flags);
      for (const list of names) {
        const matches = list.map((name) => expression.test(name));
        if (matches.includes(true)) return matches;
      }
    } catch (error) {
      reason = `${error}`.split(": ").at(-1)?.toLowerCase();
    }
  }
  return reason ? `No name has this text, and it is not a usable regular expression: ${reason}` : [];
}

const workerAddress = URL.createObjectURL(
  new Blob([`onmessage = ({ data }) => postMessage((${findMatches})(data));`], { type: "text/javascript" }),
);
/** Ends the search that is under way. */
let endSearch = () => {};

/**
 * Calls `use` with whether each frame matches, or with what went wrong, unless a newer search comes first.
 * @param {string} text @param {import("./boxes.js").Frame[]} frames
 * @param {(result: boolean[] | string) => void} use
 */
export function searchFrames(text, frames, use) {
  endSearch();
  if (!text) return use([]);
  const worker = new Worker(workerAddress);
  /** @param {boolean[] | string} result */
  const finish = (result) => {
    endSearch();
    use(result);
  };
  const timer = setTimeout(
    finish,
    SEARCH_SECONDS * 1000,
    "This expression takes too long; avoid a repetition inside a repetition",
  );
  endSearch = () => {
    clearTimeout(timer);
    worker.onmessage = null;
    worker.terminate();
  };
  worker.onmessage = ({ data }) => finish(data);
  worker.postMessage({ text, names: [frames.map(({ name }) => name), frames.map(({ fullName }) => fullName)] });
}
