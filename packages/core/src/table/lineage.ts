import { VarveError } from "#errors";
import { columnNamed } from "../columns/batch.js";
import type { Column, Scalar } from "../columns/column.js";
import { KeyIndex } from "../columns/key-index.js";
import { columnOf, constantColumn, scalarReader } from "../columns/scalars.js";
import { take } from "../columns/take.js";
import type { FileBatch } from "../engine/read-files.js";
import type { DataFile } from "../format/data-file.js";
import type { HistoryEntry, TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { field, LONG, STRING, TIMESTAMP } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import type { Schema } from "../schema/types.js";

const LINEAGE_FIELDS = [
  field("_commit_version", LONG),
  field("_commit_timestamp", TIMESTAMP),
  field("_commit_user", STRING),
];

export function withLineageFields(fields: Schema): Schema {
  const taken = LINEAGE_FIELDS.find(({ name }) => findField(fields, name));
  if (!taken) return [...fields, ...LINEAGE_FIELDS];
  throw new VarveError(
    "INVALID_ARGUMENT",
    `The table has a column ${taken.name} of its own. Leave it out of columns to scan with lineage.`,
  );
}

/** The commits that give the existing rows their first tracked version, without writing them. */
const ENABLES_TRACKING = /TBLPROPERTIES|BACKFILL|COLUMN/;

/**
 * The commit that inserted or last updated each row, or null where the table cannot tell. Without
 * row tracking, it can tell only for a file that holds no copied rows.
 */
export class Lineage {
  /** To be read along with the rows. */
  readonly hiddenFields: Schema;

  readonly #loadFileVersions: () => Promise<ReadonlyMap<string, number>>;
  readonly #history: AsyncIterator<HistoryEntry>;
  readonly #commits = new Map<number, HistoryEntry>();
  #oldestRead = Infinity;
  #fileVersions: ReadonlyMap<string, number> | undefined;

  constructor(format: TableFormat, state: TableState, signal: AbortSignal | undefined) {
    const { rowTracking } = state.capabilities;
    this.hiddenFields = rowTracking ? [rowTracking.version] : [];
    this.#loadFileVersions = () => format.fileVersions(state, { signal });
    this.#history = format.history(state, { signal })[Symbol.asyncIterator]();
  }

  async columnsFor({ file, batch }: FileBatch): Promise<Column[]> {
    const [hidden] = this.hiddenFields;
    const stored = hidden
      ? columnNamed(batch, hidden.name)
      : constantColumn(LONG, null, batch.length);
    const versionAt = scalarReader(stored);
    const groups = new KeyIndex().add([stored]);
    const commits: Scalar[][] = [];
    for (let row = 0; row < batch.length; row++) {
      if (groups[row] < commits.length) continue;
      const own = versionAt(row);
      commits.push(await this.#describe(own === null ? await this.#versionOf(file) : Number(own)));
    }
    return LINEAGE_FIELDS.map(({ type }, index) => {
      const values = commits.map((commit) => commit[index]);
      return take(columnOf(type, values), groups);
    });
  }

  async #versionOf(file: DataFile): Promise<number | undefined> {
    if (file.tracking) return file.tracking.version;
    return (this.#fileVersions ??= await this.#loadFileVersions()).get(file.path);
  }

  /** What the log no longer holds is null. */
  async #describe(version: number | undefined): Promise<Scalar[]> {
    if (version === undefined) return [null, null, null];
    while (this.#oldestRead > version) {
      const next = await this.#history.next();
      this.#oldestRead = next.done ? -Infinity : next.value.version;
      if (!next.done) this.#commits.set(next.value.version, next.value);
    }
    const commit = this.#commits.get(version);
    if (ENABLES_TRACKING.test(commit?.operation ?? "")) return [null, null, null];
    return [
      BigInt(version),
      commit ? BigInt(commit.timestamp) * 1000n : null,
      commit?.user ?? null,
    ];
  }
}
