/**
 * Bugs that Varve once had, which `--put-back` edits into the simulator's bundle to show that the
 * simulator finds them. Each gives the kind of table on which it shows, and a line to insert before
 * some text of a source file. The source on disk is never changed.
 */
import { readFile } from "node:fs/promises";

const ABSENCE_IS_PROOF = {
  file: "iceberg/history/commit-proof.ts",
  before: "if (namesSnapshot(",
  insert: `return findSnapshot(head, ours["snapshot-id"]) !== undefined;`,
};

export const KNOWN_BUGS = {
  // A put that fails for no transient reason is taken to have stored nothing.
  "failed-put": {
    kind: "iceberg",
    file: "format/put-commit.ts",
    before: "if (!isRefusal(error))",
    insert: `if (!isVarveError(error, "STORAGE_UNAVAILABLE")) return { kind: "refused", error };`,
  },
  // A commit is taken to have lost because a vacuum has expired its snapshot.
  "expired-snapshot": { kind: "iceberg", ...ABSENCE_IS_PROOF },
  // A commit is taken to have lost because the catalog shows only the snapshot after it.
  "hidden-snapshot": { kind: "nessie", ...ABSENCE_IS_PROOF },
};

/** An esbuild plugin that puts one of the bugs back. */
export function putBack({ file, before, insert }) {
  const filter = new RegExp(`${file.replaceAll("/", "[\\\\/]")}$`);
  async function edit({ path }) {
    const parts = (await readFile(path, "utf8")).split(before);
    if (parts.length !== 2) {
      throw new Error(`"${before}" is not in ${file} exactly once. Update known-bugs.js.`);
    }
    return { contents: parts.join(`${insert}\n${before}`), loader: "ts" };
  }
  return { name: "put-back", setup: (bundler) => bundler.onLoad({ filter }, edit) };
}
