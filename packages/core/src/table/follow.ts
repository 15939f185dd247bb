import { VarveError } from "#errors";
import { noMetrics, type WriteMetrics } from "../engine/metrics.js";
import type { OpenInput } from "../input/open-input.js";
import { checkChoice, checkText } from "../runtime/options.js";
import type { FileInput } from "./file-input.js";
import type { GrowingFile } from "./growing-file.js";
import type { Table } from "./table.js";
import { blamedRow, renumbered } from "./writer/keyed-rows.js";
import type { WriterCommit, WriterOptions } from "./writer/options.js";

export interface FollowOptions extends Omit<WriterOptions, "onInvalidRow" | "signal"> {
  /**
   * Follows one file as it grows, and the next one at its path after a rotation, until `signal` stops
   * it. Each commit records how far it has read, so a later call resumes there.
   */
  tail?: boolean;
  /** With `tail`: names the file in place of its path, for one that is not always at the same. */
  appId?: string;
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

/** How far the table has a growing file. */
interface Resumed {
  readonly file: GrowingFile;
  readonly appId: string;
  readonly lastLine: number;
}

export async function follow(
  files: FileInput,
  table: Table,
  { tail, appId: name, ...options }: FollowOptions,
  totals: FollowTotals,
): Promise<void> {
  checkChoice("tail", tail, [true, false]);
  checkText("appId", name);
  if (!tail && name !== undefined) throw new VarveError("INVALID_ARGUMENT", "appId needs tail.");
  if (!tail) return commitRows(files, table, options, totals);

  const { GrowingFile } = await import("./growing-file.js");
  const { path, hasHeader } = files.onlyFile();
  const { signal } = options;
  for (let mayBeMissing = false; ; mayBeMissing = true) {
    const file = await GrowingFile.open(path, { hasHeader, mayBeMissing, signal });
    try {
      const appId = file.appId(name);
      const stored = await table.txnVersion(appId, { signal });
      const lastLine = stored === undefined ? 0 : await file.lineOf(stored);
      const input = files.withSource({ name: path, stream: file.read(signal) });
      await commitRows(input, table, options, totals, { file, appId, lastLine });
    } finally {
      await file.close();
    }
  }
}

async function commitRows(
  files: FileInput,
  table: Table,
  options: FollowOptions,
  totals: FollowTotals,
  resumed?: Resumed,
): Promise<void> {
  const { signal, onInvalidRow, onCommit, ...writerOptions } = options;
  let opened: OpenInput | undefined;
  // Readers cannot wait for the handler, so its calls are queued, and awaited before the next row.
  let rejections: Promise<unknown> = Promise.resolve();
  const reject = (error: unknown, row: object | string) => {
    if (resumed && Number((error as VarveError).details.line) <= resumed.lastLine) return;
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
    let skipped = 0;
    // The writer numbers only the rows that it was given.
    const locate = (error: unknown) => {
      const row = blamedRow(error);
      return input.locate(
        row === undefined ? error : renumbered(error as VarveError, row + skipped),
      );
    };
    const rejectRow = (row: object, error: VarveError) => {
      reject(locate(error), row);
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
      for await (const { rows, lines = [] } of input.objects(schema)) {
        await rejections;
        for (const [index, row] of rows.entries()) {
          if (!resumed) await writer.write(row);
          else if (lines[index] <= resumed.lastLine) skipped++;
          else {
            const version = resumed.file.checksums.versionOf(lines[index]);
            await writer.write(row, { txn: { appId: resumed.appId, version } });
          }
        }
        resumed?.file.checksums.forgetBefore(lines.at(-1) ?? 0);
      }
    } finally {
      await writer.close().catch((error: unknown) => {
        throw locate(error);
      });
      await rejections;
    }
  });
}
