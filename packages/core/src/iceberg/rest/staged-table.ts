import { isVarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { tableExists, type TableIdentifier } from "../../format/table-identifier.js";
import type { CatalogOutcome, LoadedMetadata, MetadataCommit } from "../catalog.js";
import type { StagedTable, TableCatalog, Update } from "../catalog.js";
import { NO_METADATA } from "../metadata/apply-updates.js";
import type { RestTable } from "./rest-table.js";

/** A table that a REST catalog has staged. One commit creates it, with its rows. */
export class StagedRestTable implements TableCatalog {
  readonly #table: RestTable;
  readonly #name: TableIdentifier;

  constructor(
    table: RestTable,
    name: TableIdentifier,
    readonly staged: StagedTable,
  ) {
    this.#table = table;
    this.#name = name;
  }

  /** Another writer's table of the same name is not this table. */
  async load(options?: RequestOptions): Promise<LoadedMetadata | undefined> {
    const listed = await this.#listed(options);
    return listed?.metadata["table-uuid"] === this.staged.uuid ? listed : undefined;
  }

  async commit(base: LoadedMetadata | undefined, commit: MetadataCommit): Promise<CatalogOutcome> {
    const updates = base ? commit.updates : forServer(commit.updates);
    const result = await this.#table.commit(base, { ...commit, updates });
    const listed = result.kind === "lost" && !base && (await this.#listed());
    if (!listed || listed.metadata["table-uuid"] === this.staged.uuid) return result;
    return { kind: "refused", error: tableExists(this.#name, "Another writer created it first.") };
  }

  async #listed(options?: RequestOptions): Promise<LoadedMetadata | undefined> {
    try {
      return await this.#table.load(options);
    } catch (error) {
      if (isVarveError(error, "TABLE_NOT_FOUND")) return undefined;
      throw error;
    }
  }
}

/** A server starts from its own default format version, and binds a sort order to the schema. */
function forServer(updates: readonly Update[]): Update[] {
  const states = updates.some(({ action }) => action === "upgrade-format-version");
  const version = NO_METADATA["format-version"];
  const upgrade: Update[] = states
    ? []
    : [{ action: "upgrade-format-version", "format-version": version }];
  const rank = ({ action }: Update) =>
    ["sort-order", "snapshot"].findIndex((word) => action.includes(word));
  return [...upgrade, ...updates].sort((a, b) => rank(a) - rank(b));
}
