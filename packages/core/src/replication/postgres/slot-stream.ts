import { setTimeout as delay } from "node:timers/promises";
import type { Duplex } from "node:stream";
import { VarveError } from "#errors";
import { EventQueue } from "../event-queue.js";
import type { ChangeStream, SourceEvent } from "../source.js";
import { formatLsn, type Connection } from "./connection.js";
import type { PgoutputDecoder } from "./pgoutput.js";

const STATUS_MS = 1000;
const CLOSE_WAIT_MS = 2000;

/** The members of node-postgres's wire connection that the COPY protocol needs. */
interface Wire {
  readonly stream: Duplex;
  on(event: "copyData", listener: (message: { chunk: Buffer }) => void): void;
  sendCopyFromChunk(chunk: Buffer): void;
  endCopyFrom(): void;
}

/** Reads a logical replication slot. It confirms only the positions that it is told to. */
export class SlotStream implements ChangeStream {
  readonly #wire: Wire;
  readonly #queue: EventQueue<Buffer>;
  readonly #timer: NodeJS.Timeout;
  readonly #ended: Promise<void>;
  #confirmed = 0n;
  #isStreaming = false;
  #isClosed = false;

  constructor(
    readonly connection: Connection,
    readonly decoder: PgoutputDecoder,
    { slot, from }: { slot: string; from: bigint },
  ) {
    this.#wire = connection.client.connection as unknown as Wire;
    this.#queue = new EventQueue(this.#wire.stream);
    connection.client.connection.once("replicationStart", () => (this.#isStreaming = true));
    this.#wire.on("copyData", ({ chunk }) => {
      // The parser reuses its buffer.
      if (!this.#isClosed) this.#queue.push(Buffer.from(chunk), chunk.length);
    });
    const start = `START_REPLICATION SLOT ${slot} LOGICAL ${formatLsn(from)} (proto_version '1', publication_names '${slot}')`;
    this.#ended = connection
      .query(start)
      .then(() => new VarveError("SOURCE_UNAVAILABLE", "The server ended the stream of changes."))
      .catch((error: VarveError) => error)
      .then((error) => {
        this.#isStreaming = false;
        this.#queue.fail(error);
      });
    // These go on during a slow commit, or the server would take the connection for dead.
    this.#timer = setInterval(() => this.#sendStatus(), STATUS_MS);
  }

  async next(): Promise<SourceEvent[]> {
    return this.decoder.decode(await this.#queue.take());
  }

  confirm(position: bigint): void {
    this.#confirmed = position;
    this.#sendStatus();
  }

  /** Ends the stream in good order, so that the last confirmation counts and the slot is free. */
  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#isClosed = true;
    this.#wire.stream.resume();
    if (this.#isStreaming) {
      this.#wire.endCopyFrom();
      await Promise.race([this.#ended, delay(CLOSE_WAIT_MS, undefined, { ref: false })]);
    }
    await this.connection.close();
  }

  /** Reports the written, flushed and applied positions, and asks for a keepalive in return. */
  #sendStatus(): void {
    if (!this.#isStreaming) return;
    const message = Buffer.alloc(34);
    message.write("r");
    for (const offset of [1, 9, 17]) message.writeBigInt64BE(this.#confirmed, offset);
    message[33] = 1;
    this.#wire.sendCopyFromChunk(message);
  }
}
