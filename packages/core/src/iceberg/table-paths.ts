import { isVarveError, VarveError } from "#errors";
import type { Folder } from "#storage";
import { isOutside } from "../format/outside-files.js";

/** Translates between the absolute paths that a table records and paths in the folder it was opened at. */
export class TablePaths {
  readonly folder: Folder;
  /** As recorded, without a trailing slash. */
  readonly location: string;
  /** Whether the table was opened at another place than it records. */
  readonly moved: boolean;
  readonly #plainPrefix: string;

  constructor(folder: Folder, location: string) {
    this.folder = folder;
    this.location = location.replace(/\/+$/, "");
    this.moved = !isAt(folder, this.location);
    this.#plainPrefix = `${plainSpelling(this.location)}/`;
  }

  /** Relative to the folder if it lies under the recorded location, and otherwise a URL. */
  resolve(recorded: string): string {
    const plain = plainSpelling(recorded);
    if (!plain.startsWith(this.#plainPrefix)) return this.folder.locate(recorded);
    return this.folder.locate(
      this.folder.urlOf(plain.slice(this.#plainPrefix.length).replace(/^\/+/, "")),
    );
  }

  /** What to record for a path in the folder, or for a URL outside it. */
  record(path: string): string {
    return isOutside(path) ? path : `${this.location}/${path}`;
  }

  movedError(code: "INVALID_ARGUMENT" | "READ_ONLY"): VarveError {
    const advice =
      code === "READ_ONLY"
        ? "A copied table is read-only; write to it at that location."
        : "To read the copy here, open it with the option `relocate` (--relocate).";
    return new VarveError(
      code,
      `The Iceberg table at ${this.folder.url} records its location as ${this.location}. ${advice}`,
      { details: { location: this.location } },
    );
  }
}

function isAt(folder: Folder, location: string): boolean {
  const probe = "metadata";
  try {
    return folder.locate(`${location}/${probe}`) === probe;
  } catch (error) {
    if (isVarveError(error)) return false;
    throw error;
  }
}

/** Normalizes a location, because engines spell the same place in several ways. */
function plainSpelling(path: string): string {
  return path.replace(/^s3[an]:/, "s3:").replace(/^(file:(\/\/)?|hdfs:\/\/[^/]*|\.\/)/, "");
}
