import type { VarveError } from "#errors";
import { noMetrics, type WriteMetrics } from "../engine/metrics.js";
import type { OpenInput } from "../input/open-input.js";
import type { FileInput } from "./file-input.js";
import type { Table } from "./table.js";
import type { WriterCommit, WriterOptions } from "./writer/options.js";

export interface FollowOptions extends Omit<WriterOptions, "onInvalidRow" | "signal"> {
  /** Takes each bad row, so that the rest go on. A row that cannot be parsed comes as its text. */
  onInvalidRow?: (row: object | string, error: VarveError) => unknown;
  /** Stops the reading. The rows read so far are committed, and then the call fails with ABORTED. */
  signal?: AbortSignal;
}

/** The sum of what `follow` has done. */
export interface FollowTotals {
  commits: number;
  /** Rows that went to `onInvalidRow`. */
  rowsRejected: number;
  metrics: WriteMetrics;
}

export function noTotals(): FollowTotals {
  return { commits: 0, rowsRejected: 0, metrics: noMetrics() };
}

export async function follow(
  files: FileInput,
  table: Table,
  options: FollowOptions,
  totals: FollowTotals,
): Promise<void> {
  const { signal, onInvalidRow, onCommit, ...writerOptions } = options;
  let opened: OpenInput | undefined;
  // Readers cannot wait for the handler, so its calls are queued, and awaited before the next row.
  let rejections: Promise<unknown> = Promise.resolve();
  const reject = (error: unknown, row: object | string) => {
    totals.rowsRejected++;
    rejections = rejections.then(() => onInvalidRow!(row, error as VarveError));
    rejections.catch(() => opened?.interrupt());
  };
  const count = (commit: WriterCommit) => {
    totals.commits++;
    for (const name of Object.keys(commit.metrics) as (keyof WriteMetrics)[]) {
      totals.metrics[name] += commit.metrics[name];
    }
    return onCommit?.(commit);
  };

  const { schema } = await table.snapshot({ signal });
  const request = {
    signal,
    epochUnit: options.epochUnit,
    streaming: true,
    reject: onInvalidRow && reject,
  };
  await files.use(request, async (input) => {
    opened = input;
    const rejectRow = (row: object, error: VarveError) => {
      reject(input.locate(error), row);
      return rejections;
    };
    const writer = table.writer({
      ...writerOptions,
      onCommit: count,
      onInvalidRow: onInvalidRow && rejectRow,
    });
    // A commit can fail while no input is coming. Closing the writer then throws the cause.
    writer.toWritable().on("error", () => input.interrupt());
    try {
      // Rows are written one at a time, so that every row before a bad one is committed.
      for await (const rows of input.objects(schema)) {
        await rejections;
        for (const row of rows) await writer.write(row);
      }
    } finally {
      await writer.close();
      await rejections;
    }
  });
}
