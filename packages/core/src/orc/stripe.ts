/** The streams of one stripe. Only those that a reader opens are fetched. */
import type { ByteRange } from "#storage";
import { check } from "../data-files/file-errors.js";
import { sumOf } from "../runtime/sum-of.js";
import type { StripeFooter } from "./messages.js";
import { IntegerRuns } from "./run-length.js";
import { Stream, type StreamSource } from "./stream.js";

/** In the order of their numbers. */
const STREAM_KINDS = ["present", "data", "length", "dictionary", "counts", "secondary"] as const;
const LAST_ENCODING = 3;
const SMALLEST_WINDOW = 256 * 1024;

export type StreamKind = (typeof STREAM_KINDS)[number];

export class Stripe {
  readonly timeZone: string | undefined;
  readonly #ranges = new Map<string, ByteRange>();
  readonly #opened: Stream[] = [];
  readonly #windowShare: number;

  /** The windows of the streams of `columns` take about `budget` bytes together. */
  constructor(
    private readonly source: StreamSource,
    private readonly footer: StripeFooter,
    { start, end }: ByteRange,
    { columns, budget }: { columns: ReadonlySet<number>; budget: number },
  ) {
    this.timeZone = footer.timeZone;
    for (const { kind = 0, column = 0, size = 0 } of footer.streams) {
      const range = { start, end: (start += size) };
      if (columns.has(column) && kind < STREAM_KINDS.length) {
        this.#ranges.set(`${column} ${STREAM_KINDS[kind]}`, range);
      }
    }
    check(start === end, "a stripe's streams do not fill it");
    this.#windowShare =
      budget / sumOf([...this.#ranges.values()], (range) => range.end - range.start);
  }

  has(column: number, kind: StreamKind): boolean {
    return this.#ranges.has(`${column} ${kind}`);
  }

  /** Writers leave out a stream that has no bytes. */
  open(column: number, kind: StreamKind): Stream {
    const range = this.#ranges.get(`${column} ${kind}`) ?? { start: 0, end: 0 };
    const share = Math.ceil((range.end - range.start) * this.#windowShare) || 0;
    const stream = new Stream(this.source, range, Math.max(SMALLEST_WINDOW, share));
    this.#opened.push(stream);
    return stream;
  }

  integers(column: number, kind: StreamKind, sign: "signed" | "unsigned"): IntegerRuns {
    const version = this.#encoding(column).kind >= 2 ? 2 : 1;
    return new IntegerRuns(this.open(column, kind), version, sign === "signed");
  }

  /** Undefined if the column has no dictionary. */
  dictionarySize(column: number): number | undefined {
    const { kind, dictionarySize } = this.#encoding(column);
    return kind % 2 === 1 ? dictionarySize : undefined;
  }

  async start(): Promise<void> {
    await Promise.all(this.#opened.map((stream) => stream.start()));
  }

  #encoding(column: number) {
    check(column < this.footer.encodings.length, "a column has no encoding");
    const { kind = 0, dictionarySize = 0 } = this.footer.encodings[column];
    check(kind <= LAST_ENCODING, "a column has an unknown encoding");
    return { kind, dictionarySize };
  }
}
