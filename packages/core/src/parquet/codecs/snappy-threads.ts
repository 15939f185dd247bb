/**
 * Lets spare cores check and expand Snappy pages shortly before the reader needs them.
 *
 * Pages pass through slots of one shared buffer, so no message is sent and nothing is allocated for
 * V8 to collect. The reader never waits: it expands any page that is not ready itself. It needs the
 * oldest page first, so the threads take the newest. A thread that is slow to start, or that fails,
 * therefore costs nothing but its help. Threads start only once a process has read a good deal, never
 * keep it alive, and end when they have been idle.
 */
import { Worker } from "node:worker_threads";
import { asBuffer } from "../../columns/text/bytes.js";
import type { Allocate } from "../../data-files/byte-pool.js";
import { settings } from "../../runtime/settings.js";
import { kernelModule } from "./kernels.js";

const MIB = 2 ** 20;
const SLOTS = 64;
const SLOT_BYTES = 2 * MIB;
const SMALLEST_PAGE = 16 * 1024;
const BYTES_BEFORE_START = 8 * MIB;
const BYTES_PER_WAKING = MIB;
const MOST_THREADS = 3;
const IDLE_MS = 10_000;
/** A page that has not been collected after this many others belongs to a read that stalled or ended. */
const STALE_AFTER = 4 * SLOTS;

/** Each slot has these words. The word after the last slot's counts the pages offered. */
const [STATE, TURN, START, END, SIZE, CRC, WORDS] = [0, 1, 2, 3, 4, 5, 16];
const [IDLE, OFFERED, RUNNING, READY] = [0, 1, 2, 3];
const OFFERS = SLOTS * WORDS;

/** It is text, so that it needs no file, and no bundler rewrites it. */
const THREAD = `
const { module, words, slots } = require("node:worker_threads").workerData;
const { crc32 } = require("node:zlib");
const { snappy, memory } = new WebAssembly.Instance(module).exports;
const [shared, own] = [Buffer.from(slots), Buffer.from(memory.buffer)];
const OUT = ${2 * SLOT_BYTES};

function expand(slot, at) {
  const [start, end, size, crc] = words.subarray(at + ${START}, at + ${CRC + 1});
  const base = slot * ${SLOT_BYTES};
  shared.copy(own, start, base + start, base + end);
  const block = own.subarray(start, end);
  if (crc !== 0 && crc !== (crc32(block) | 0)) return false;
  const afterPrefix = start + block.findIndex((byte) => byte < 128) + 1;
  return snappy(afterPrefix, end, OUT, OUT + size) && own.copy(shared, base, OUT, OUT + size);
}

for (;;) {
  const offers = Atomics.load(words, ${OFFERS});
  let newest = -1;
  for (let at = 0; at < ${OFFERS}; at += ${WORDS}) {
    if (Atomics.load(words, at + ${STATE}) !== ${OFFERED}) continue;
    if (newest < 0 || words[at + ${TURN}] > words[newest + ${TURN}]) newest = at;
  }
  if (newest < 0) {
    if (Atomics.wait(words, ${OFFERS}, offers, ${IDLE_MS}) === "timed-out") break;
  } else if (Atomics.compareExchange(words, newest + ${STATE}, ${OFFERED}, ${RUNNING}) === ${OFFERED}) {
    Atomics.store(words, newest + ${STATE}, expand(newest / ${WORDS}, newest) ? ${READY} : ${IDLE});
  }
}`;

/** Withdraws a page, and gives its checked and expanded bytes if they are ready. Call it once. */
export type Collect = (allocate: Allocate) => Uint8Array | undefined;

class Threads {
  readonly #words = new Int32Array(new SharedArrayBuffer(4 * (OFFERS + 1)));
  readonly #slots = Buffer.from(new SharedArrayBuffer(SLOTS * SLOT_BYTES));
  /** For each slot, the turn of the page that holds it, or 0. */
  readonly #holders = new Array<number>(SLOTS).fill(0);
  #turn = 0;
  #bytesSinceWaking = 0;

  constructor(count: number, onEnd: (failed: boolean) => void) {
    const workerData = { module: kernelModule(), words: this.#words, slots: this.#slots.buffer };
    for (let i = 0; i < count; i++) {
      // The application's flags and preloaded modules are not for these threads.
      const worker = new Worker(THREAD, { eval: true, workerData, execArgv: [], env: {} });
      worker.on("error", () => onEnd(true)).on("exit", () => onEnd(false));
      worker.unref();
    }
  }

  offer(block: Uint8Array, size: number, crc: number): Collect | undefined {
    const [words, holders, turn] = [this.#words, this.#holders, ++this.#turn];
    const slot = holders.findIndex(
      (held, each) => (held === 0 || turn - held > STALE_AFTER) && this.#withdraw(each) !== RUNNING,
    );
    if (slot < 0) return undefined;
    const [at, base] = [slot * WORDS, slot * SLOT_BYTES];
    // Shared memory may be copied a byte at a time, unless both sides are aligned alike.
    const start = block.byteOffset % 8;
    asBuffer(block).copy(this.#slots, base + start);
    holders[slot] = words[at + TURN] = turn;
    words[at + START] = start;
    words[at + END] = start + block.length;
    words[at + SIZE] = size;
    words[at + CRC] = crc;
    Atomics.store(words, at + STATE, OFFERED);
    Atomics.add(words, OFFERS, 1);
    // Waking a thread costs about as much as a small page does, so it is left to sleep until it has work.
    if ((this.#bytesSinceWaking += size) >= BYTES_PER_WAKING) {
      this.#bytesSinceWaking = 0;
      Atomics.notify(words, OFFERS, 1);
    }
    return (allocate) => {
      if (holders[slot] !== turn) return undefined;
      holders[slot] = 0;
      if (this.#withdraw(slot) !== READY) return undefined;
      const plain = allocate(size);
      this.#slots.copy(plain, 0, base, base + size);
      return plain;
    };
  }

  /** Returns the slot's state. Unless that is `RUNNING`, no thread will touch the slot again. */
  #withdraw(slot: number): number {
    return Atomics.compareExchange(this.#words, slot * WORDS + STATE, OFFERED, IDLE);
  }
}

let threads: Threads | undefined;
let bytesUnhelped = 0;
let hasFailed = false;

/** The block's prefix must be known to say `size`. `crc` is its checksum, or 0 for none. */
export function offerPage(block: Uint8Array, size: number, crc: number): Collect | undefined {
  const count = Math.min(settings().workers - 1, MOST_THREADS);
  const fits = size >= SMALLEST_PAGE && Math.max(size, block.length + 8) <= SLOT_BYTES;
  if (!fits || count < 1 || hasFailed) return undefined;
  if (!threads && (bytesUnhelped += size) >= BYTES_BEFORE_START) start(count);
  return threads?.offer(block, size, crc);
}

function start(count: number): void {
  bytesUnhelped = 0;
  try {
    const started: Threads = new Threads(count, (failed) => {
      hasFailed ||= failed;
      if (threads === started) threads = undefined;
    });
    threads = started;
  } catch {
    // Node's permission model can forbid threads.
    hasFailed = true;
  }
}
