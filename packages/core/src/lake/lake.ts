import { VarveError } from "#errors";
import type { ObjectStore, StorageOptions } from "#storage";
import { isCatalog, type Catalog, type Namespace } from "../catalog/catalog.js";
import { checkOptions } from "../runtime/options.js";
import type { LongCallOptions } from "../runtime/progress.js";
import type { AccessOptions } from "../table/open-table.js";
import type { FoundTable } from "./find-tables.js";
import type { LakeTable } from "./list-tables.js";
import type { MaintainOptions, MaintainResult } from "./maintain.js";
import type { LakeReport, ReportOptions } from "./report/report.js";

export interface LakeOptions extends Omit<AccessOptions, "readOnly"> {
  /** For a folder: credentials for cloud storage, or a store of your own. */
  storage?: StorageOptions | ObjectStore;
  /** For a folder: reads Iceberg tables that were copied from their recorded location. */
  relocate?: boolean;
  /** For a catalog: only this namespace and those inside it, or only the table of this full name. */
  namespace?: Namespace;
  /** Leaves out the tables whose names match one of these globs, such as `staging/**`. */
  exclude?: readonly string[];
}

/**
 * All the Delta and Iceberg tables below a folder or a bucket prefix, or in a catalog. Each call
 * finds them anew. A table that is damaged or forbidden is part of the result, with its `error`,
 * and the others are still served.
 *
 * @example
 * ```ts
 * const lake = new Lake("s3://lake/warehouse");
 * for (const { name, needs } of await lake.tables()) console.log(name, needs);
 * ```
 */
export class Lake {
  readonly #root: string | Catalog;
  readonly #options: LakeOptions;

  constructor(root: string | Catalog, options: LakeOptions = {}) {
    if (typeof root !== "string" && !isCatalog(root)) {
      throw new VarveError("INVALID_ARGUMENT", "Give the lake's path or URL, or a Catalog.");
    }
    const own = typeof root === "string" ? ["storage", "relocate"] : ["namespace"];
    checkOptions("Lake", options, [...own, "exclude", "user", "onWarning"]);
    const { exclude = [] } = options;
    if (!Array.isArray(exclude) || !exclude.every((glob) => typeof glob === "string" && glob)) {
      throw new VarveError("INVALID_ARGUMENT", "exclude must be an array of names or globs.");
    }
    this.#root = root;
    this.#options = options;
  }

  /**
   * Lists the tables by name, with their sizes and the maintenance that they need. It reads only
   * metadata, and lists no data file.
   *
   * @example
   * ```ts
   * const damaged = (await lake.tables()).filter(({ error }) => error);
   * ```
   */
  async tables(options: LongCallOptions = {}): Promise<LakeTable[]> {
    checkOptions("tables", options, ["signal", "onProgress"]);
    const { listTables } = await import("./list-tables.js");
    return listTables(await this.#find(options), options);
  }

  /**
   * Does the maintenance that pays, the greatest gain first. It changes no row, keeps to each
   * table's retention, and runs beside writers.
   *
   * @throws ABORTED if `signal` fires, with the steps so far in `details.completed`.
   * @example
   * ```ts
   * const { steps } = await lake.maintain({ budgetMs: 30 * 60_000 });
   * for (const { table, action, status } of steps) console.log(table, action, status);
   * ```
   */
  async maintain(options: MaintainOptions = {}): Promise<MaintainResult> {
    const began = performance.now();
    const { checkMaintainOptions, maintain } = await import("./maintain.js");
    checkMaintainOptions(options);
    return maintain(await this.#find(options), options, began);
  }

  /**
   * Makes one self-contained HTML page about the lake's health. It changes nothing.
   *
   * @example
   * ```ts
   * await writeFile("lake.html", (await lake.report()).html);
   * ```
   */
  async report(options: ReportOptions = {}): Promise<LakeReport> {
    checkOptions("report", options, ["commandFlags", "signal", "onProgress"]);
    const { report } = await import("./report/report.js");
    return report(this.#root, this.#options, await this.#find(options), options);
  }

  async #find(options: LongCallOptions): Promise<FoundTable[]> {
    const { findTables } = await import("./find-tables.js");
    const found = await findTables(this.#root, this.#options, options);
    const { exclude = [] } = this.#options;
    if (exclude.length === 0) return found;
    const { default: picomatch } = await import("picomatch");
    // Leaving out a folder or a namespace leaves out what it holds.
    const inside = typeof this.#root === "string" ? "/**" : ".*";
    const globs = exclude
      .map((glob) => glob.replace(/\/+$/, ""))
      .flatMap((glob) => [glob, glob + inside]);
    const matches = picomatch(globs, { dot: true });
    // A catalog's names are matched with and without the backticks that quote their levels.
    return found.filter(({ name }) => !matches(name) && !matches(name.replaceAll("`", "")));
  }
}
