import { throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { batchBytes, emptyBatch } from "../../columns/batch.js";
import type { Batch } from "../../columns/column.js";
import { concatBatches } from "../../columns/concat.js";
import { unionPositions } from "../../columns/positions.js";
import { scalarReader } from "../../columns/scalars.js";
import { readBatches } from "../../data-files/file-reader.js";
import type { FileDeletes, RowPositions } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import { collect, mapConcurrently } from "../../runtime/concurrency.js";
import { stringifyExactJson } from "../../runtime/exact-json.js";
import { settings } from "../../runtime/settings.js";
import { LONG, STRING } from "../../schema/data-types.js";
import { fieldAt } from "../../schema/lookup.js";
import type { Field, Schema } from "../../schema/types.js";
import { BoundedCache } from "../bounded-cache.js";
import { type ContentFile, fileKey, POSITION_DELETES } from "../manifests/manifest-entry.js";
import { missing } from "../metadata/table-metadata.js";
import { readVector } from "../puffin.js";
import type { TablePaths } from "../table-paths.js";
import type { TableShape } from "../table-shape.js";

function reserved(id: number, name: string, type: Field["type"]) {
  return { id, name, type, nullable: false, mappedNames: [name] };
}

export const FILE_PATH_FIELD = reserved(2147483546, "file_path", STRING);
export const POSITION_FIELD = reserved(2147483545, "pos", LONG);

const CONCURRENT_FILES = 8;
const MAX_POSITION = 2 ** 32 - 1;
const ENTRY_BYTES = 512;

/** Reads delete files, each once for all the data files that it applies to. */
export class DeleteReader {
  readonly #paths: TablePaths;
  readonly #positions = new BoundedCache<Map<string, RowPositions>>(
    settings().memoryLimit / 16,
    (byPath) => [...byPath.values()].reduce((sum, each) => sum + each.byteLength + ENTRY_BYTES, 0),
  );
  readonly #vectors = new BoundedCache<RowPositions>(
    settings().memoryLimit / 16,
    (positions) => positions.byteLength + ENTRY_BYTES,
  );
  readonly #keys = new BoundedCache<Batch>(
    settings().memoryLimit / 8,
    (batch) => batchBytes(batch) + ENTRY_BYTES,
  );

  constructor(paths: TablePaths) {
    this.#paths = paths;
  }

  async read(
    data: ContentFile,
    deletes: readonly ContentFile[],
    shape: TableShape,
    options?: RequestOptions,
  ): Promise<FileDeletes> {
    let positions: RowPositions | undefined;
    const keys = await mapConcurrently(deletes, CONCURRENT_FILES, async (file) => {
      throwIfAborted(options?.signal);
      if (file.content !== POSITION_DELETES) return [await this.#keysIn(file, shape)];
      const found = file.blob
        ? await this.#vector(file, data)
        : (await this.positionsIn(file)).get(data.path);
      if (found) positions = positions ? unionPositions(positions, found) : found;
      return [];
    });
    const batches = keys.flat().filter((batch) => batch.length > 0);
    return { ...(positions && { positions }), ...(batches.length > 0 && { keys: batches }) };
  }

  /** The positions in a delete file, keyed by each data file's recorded path. */
  positionsIn(file: ContentFile): Promise<ReadonlyMap<string, RowPositions>> {
    return this.#positions.get(file.path, async () => {
      const byPath = new Map<string, number[]>();
      for await (const batch of this.#batches(file, [FILE_PATH_FIELD, POSITION_FIELD])) {
        const [pathAt, positionAt] = batch.columns.map((column) => scalarReader(column));
        for (let row = 0; row < batch.length; row++) {
          const path = pathAt(row);
          const position = Number(positionAt(row) ?? -1);
          if (typeof path !== "string" || position < 0 || position > MAX_POSITION) {
            throw corrupt(file, "a row has no valid file_path and pos");
          }
          if (!byPath.get(path)?.push(position)) byPath.set(path, [position]);
        }
      }
      return new Map([...byPath].map(([path, list]) => [path, sortedDistinct(list)]));
    });
  }

  #vector(vector: ContentFile, data: ContentFile): Promise<RowPositions> {
    const paths = this.#paths;
    return this.#vectors.get(fileKey(vector), () =>
      readVector(paths.folder, paths.resolve(vector.path), vector, data),
    );
  }

  #keysIn(file: ContentFile, shape: TableShape): Promise<Batch> {
    if (!file.equalityIds?.length) throw corrupt(file, "its manifest names no key columns");
    const fields = keyFields(shape, file.equalityIds);
    return this.#keys.get(file.path + stringifyExactJson(fields), async () => {
      const batches = await collect(this.#batches(file, fields));
      return batches.length > 0 ? concatBatches(batches) : emptyBatch(fields);
    });
  }

  async *#batches({ format, path, size }: ContentFile, fields: Schema): AsyncGenerator<Batch> {
    const file = { format, path: this.#paths.resolve(path), size };
    yield* readBatches(await openDataFile(this.#paths.folder, file), fields, { matchBy: "id" });
  }
}

function sortedDistinct(positions: number[]): RowPositions {
  return Uint32Array.from(positions)
    .sort()
    .filter((position, at, all) => at === 0 || all[at - 1] !== position);
}

function corrupt({ path }: ContentFile, reason: string): VarveError {
  return new VarveError(
    "CORRUPT_FILE",
    `The delete file ${path} is damaged: ${reason}. Restore it, or read an earlier snapshot.`,
    { details: { path } },
  );
}

/** The key columns of an equality delete file, with each struct cut down to the keys inside it. */
function keyFields(shape: TableShape, ids: readonly number[]): Schema {
  const chains = ids.map((id) => {
    const { path, droppedFrom } = shape.findField(id) ?? missing(`the key column with id ${id}`);
    return path.map((_, depth) => {
      const field = fieldAt(droppedFrom ?? shape.schema, path.slice(0, depth + 1))!;
      const current = shape.findField(field.id!)!;
      // A dropped column's name may have been given to a new one.
      return current.droppedFrom ? { ...field, name: `${field.name}#${field.id}` } : current.field;
    });
  });
  return nest(chains);
}

function nest(chains: readonly Field[][]): Field[] {
  const tops = new Map(chains.map(([top]) => [top.id, top]));
  return [...tops.values()].map((top) => {
    const below = chains.filter((chain) => chain[0].id === top.id && chain.length > 1);
    if (below.length === 0) return top;
    return { ...top, type: { kind: "struct", fields: nest(below.map((chain) => chain.slice(1))) } };
  });
}
