import { VarveError } from "#errors";
import { fromUtf8, toUtf8 } from "#storage";
import { isPosition, type ChangePosition } from "../position.js";

const RECORD_FORMAT = 1;

/** Where a consumer stands. */
export interface ConsumerProgress {
  readonly position: ChangePosition;
  /** The table's columns at the position, as a struct type, if they are known. */
  readonly columns?: string;
  /** The position was chosen, at the start or by a reset, and nothing was saved since. */
  readonly chosen?: true;
}

export interface SavedState extends ConsumerProgress {
  /** Milliseconds since the epoch. */
  readonly savedAt: number;
  readonly expiresAfterMs?: number;
}

export function expiryOf({ savedAt, expiresAfterMs = Infinity }: SavedState): number {
  return savedAt + expiresAfterMs;
}

export function encodeRecord(content: object): Uint8Array {
  return toUtf8(`${JSON.stringify({ format: RECORD_FORMAT, ...content })}\n`);
}

/** `undefined` stands for a consumer that was dropped. */
export function encodeState(state: SavedState | undefined): Uint8Array {
  return encodeRecord(state ?? { dropped: true });
}

export function decodeState(bytes: Uint8Array, url: string): SavedState | undefined {
  const corrupt = (cause?: unknown) =>
    new VarveError(
      "CORRUPT_FILE",
      `${url} is not a consumer's position. Reset or drop the consumer.`,
      {
        cause,
        details: { path: url },
      },
    );
  let record: Record<string, unknown>;
  try {
    record = Object(JSON.parse(fromUtf8(bytes))) as Record<string, unknown>;
  } catch (cause) {
    throw corrupt(cause);
  }
  const { format, dropped, position, columns, chosen, savedAt, expiresAfterMs } = record;
  if (typeof format === "number" && format > RECORD_FORMAT) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `${url} has position format ${format}, which a newer release of Varve wrote. Upgrade Varve.`,
      { details: { path: url } },
    );
  }
  if (format !== RECORD_FORMAT) throw corrupt();
  if (dropped === true) return undefined;
  const isValid =
    isPosition(position) &&
    typeof savedAt === "number" &&
    (columns === undefined || typeof columns === "string") &&
    (chosen === undefined || chosen === true) &&
    (expiresAfterMs === undefined || typeof expiresAfterMs === "number");
  if (!isValid) throw corrupt();
  return { position, columns, chosen, savedAt, expiresAfterMs };
}
