/** A checkpoint's `add` actions, left in their columns: a member is decoded when it is asked for. */
import type { BytesColumn, Column, StructColumn } from "../../columns/column.js";
import { KeyIndex } from "../../columns/key-index.js";
import { scalarReader } from "../../columns/scalars.js";
import type { StructType } from "../../schema/types.js";
import { structStatisticsToJson } from "../files/struct-statistics.js";
import type { AddAction, StringMap, VectorDescriptor } from "../log/actions.js";
import { checkAction } from "../log/commit-file.js";
import { jsonReader, type JsonReader } from "./action-columns.js";

type Readers = Record<keyof AddAction, JsonReader>;

class CheckpointAdd implements AddAction {
  readonly #readers: Readers;
  readonly #row: number;
  #path: string | undefined;

  constructor(readers: Readers, row: number) {
    this.#readers = readers;
    this.#row = row;
  }

  get path() {
    return (this.#path ??= this.#readers.path(this.#row) as string);
  }
  get partitionValues() {
    return this.#readers.partitionValues(this.#row) as StringMap | undefined;
  }
  get size() {
    return this.#readers.size(this.#row) as number;
  }
  get modificationTime() {
    return this.#readers.modificationTime(this.#row) as number | undefined;
  }
  get stats() {
    return this.#readers.stats(this.#row) as string | undefined;
  }
  get tags() {
    return this.#readers.tags(this.#row) as StringMap | undefined;
  }
  get deletionVector() {
    return this.#readers.deletionVector(this.#row) as VectorDescriptor | undefined;
  }
  get baseRowId() {
    return this.#readers.baseRowId(this.#row) as number | bigint | undefined;
  }
  get defaultRowCommitVersion() {
    return this.#readers.defaultRowCommitVersion(this.#row) as number | undefined;
  }
  get clusteringProvider() {
    return this.#readers.clusteringProvider(this.#row) as string | undefined;
  }
}

/** Appends the actions in `column`, which comes from the file at `path`, to `adds`. */
export function collectAdds(column: StructColumn, path: string, adds: AddAction[]): void {
  const { fields } = column.type as StructType;
  const columns = new Map(fields.map(({ name }, index) => [name, column.children[index]]));
  const readers = Object.fromEntries(
    [...columns].map(([name, child]) => [name, jsonReader(child)]),
  ) as Readers;
  const parsed = columns.get("stats_parsed");
  readers.partitionValues = sharingEqual(readers.partitionValues, columns.get("partitionValues")!);
  if (parsed) readers.stats = withStructFallback(readers.stats, parsed);

  const paths = columns.get("path") as BytesColumn;
  const sized = columns.get("size")!.valid;
  const hasVector = columns.get("deletionVector")!.valid;
  for (let row = 0; row < column.length; row++) {
    if (column.valid?.[row] === 0) continue;
    const add = new CheckpointAdd(readers, row);
    // The other rows have the same column types, so they need no validation.
    const lacksPath = paths.valid?.[row] === 0 || paths.offsets[row] === paths.offsets[row + 1];
    if (lacksPath || sized?.[row] === 0 || hasVector?.[row] !== 0) {
      const { size, deletionVector } = add;
      checkAction({ add: { path: add.path, size, deletionVector } }, path, "a row");
    }
    adds.push(add);
  }
}

export function lacksStatistics({ type, children, valid }: StructColumn): boolean {
  const stats = children[(type as StructType).fields.findIndex(({ name }) => name === "stats")];
  return stats.valid?.some((isSet, row) => isSet === 0 && valid?.[row] !== 0) ?? false;
}

/** The files of one partition get one frozen object, by which planning knows them without a look. */
function sharingEqual(read: JsonReader, column: Column): JsonReader {
  const shared: unknown[] = [];
  let ids: Int32Array | undefined;
  return (row) => {
    ids ??= new KeyIndex().add([column]);
    return (shared[ids[row]] ??= Object.freeze(read(row)));
  };
}

function withStructFallback(readText: JsonReader, parsed: Column): JsonReader {
  const readStruct = scalarReader(parsed);
  return (row) => readText(row) ?? structStatisticsToJson(parsed.type, readStruct(row));
}
