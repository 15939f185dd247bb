import type { Folder, RequestOptions } from "#storage";
import { missingCommit, readCommits, versionsBetween, type Commit } from "../log/commit-file.js";
import { listLog } from "../log/listing.js";

/** Commits `first` to `last`, less those that a clean-up has deleted. Any other gap is damage. */
export async function* survivingCommits(
  folder: Folder,
  first: number,
  last: number,
  options?: RequestOptions,
): AsyncGenerator<Commit> {
  let oldest = first;
  for await (const commit of readCommits(folder, versionsBetween(first, last), options)) {
    if (typeof commit !== "number") yield commit;
    else if (commit >= oldest) {
      oldest = (await listLog(folder, 0, options)).commits[0]?.version ?? Infinity;
      if (commit > oldest) throw missingCommit(commit);
    }
  }
}
