/** The projection of a format whose row groups are decoded from their first row onwards. */
import { throwIfAborted } from "#errors";
import { shareEventLoop } from "#storage";
import type { Column } from "../columns/column.js";
import { positionsBetween } from "../columns/positions.js";
import type { ColumnBounds } from "../expression/statistics.js";
import { collect } from "../runtime/concurrency.js";
import type { FieldPath, Schema } from "../schema/types.js";
import { asFileError, type FileName } from "./file-errors.js";
import type { FileProjection, ReadBatch, ReadOptions, RowGroupExtent } from "./file-reader.js";
import type { ColumnMatch } from "./match-columns.js";
import { rowSelection, selectRows } from "./select-rows.js";

export interface DecodedRows {
  readonly length: number;
  /** One for each match that was asked for. */
  readonly columns: readonly Column[];
}

export interface SequentialFile<Stored> {
  readonly name: FileName;
  readonly rowGroups: readonly RowGroupExtent[];
  /** Gives all of a group's rows in order. A plain `Error` means that the file is damaged. */
  decode(
    group: number,
    matches: readonly ColumnMatch<Stored>[],
    signal: AbortSignal | undefined,
  ): AsyncIterable<DecodedRows>;
  bounds?(group: number, match: ColumnMatch<Stored>): ColumnBounds | undefined;
}

export function sequentialProjection<Stored>(
  file: SequentialFile<Stored>,
  fields: Schema,
  matches: readonly ColumnMatch<Stored>[],
): FileProjection {
  async function* stream(group: number, options: ReadOptions = {}): AsyncGenerator<ReadBatch> {
    const { signal, keep } = options;
    const { firstRow, rowCount } = file.rowGroups[group];
    const selection = rowSelection(fields, options);
    const needed = [...new Set([...selection.output, ...(selection.filter?.columns ?? [])])];
    const output = options.output ? selection.output.map((index) => fields[index]) : fields;
    const kept = keep && positionsBetween(keep, firstRow, firstRow + rowCount);
    const last = kept ? (kept.at(-1) ?? -1) : firstRow + rowCount - 1;
    if (last < firstRow) return;
    let first = firstRow;
    const wanted = needed.map((index) => matches[index]);
    for await (const { columns, length } of named(file.name, file.decode(group, wanted, signal))) {
      throwIfAborted(signal);
      const rows = selectRows(selection, first, length, (index) => columns[needed.indexOf(index)]);
      if (rows) {
        const batch = { fields: output, columns: rows.columns, length: rows.length };
        yield { batch, positions: rows.positions };
      }
      if ((first += length) > last) return;
      await shareEventLoop();
    }
  }

  function bounds(group: number, path: FieldPath): ColumnBounds | undefined {
    const match = matchAt(matches, path);
    if (match?.kind !== "constant") return match && file.bounds?.(group, match);
    // Below a stored struct, a constant is null wherever the struct is.
    return path.length === 1 || match.value === null ? { constant: match.value } : undefined;
  }

  return {
    stream,
    read: (group, options) => collect(stream(group, options)),
    statistics: (group) => ({ bounds: (path) => bounds(group, path) }),
  };
}

async function* named<T>(name: FileName, items: AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (cause) {
    throw asFileError(name, cause);
  }
}

/** Follows a path through structs. */
function matchAt<Stored>(
  matches: readonly ColumnMatch<Stored>[],
  [name, ...rest]: FieldPath,
): ColumnMatch<Stored> | undefined {
  const match = matches.find(({ path }) => path.at(-1) === name);
  if (rest.length === 0) return match;
  const isStruct = match?.kind === "nested" && match.type.kind === "struct";
  return isStruct ? matchAt(match.children, rest) : undefined;
}
