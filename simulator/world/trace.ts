import { crc32 } from "node:zlib";
import type { Scheduler } from "./scheduler.js";

/** How often each thing happened, by group and name. */
export type Counts = Record<string, Record<string, number>>;

/** What a run did. Two runs with one digest made the same calls at the same times. */
export class Trace {
  digest = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly counts: Counts,
    readonly isPrinted: boolean,
  ) {}

  note(text: string): void {
    this.digest = crc32(`${Math.floor(this.scheduler.now)} ${text}`, this.digest);
    if (this.isPrinted) this.print(text);
  }

  print(text: string): void {
    const { now, current } = this.scheduler;
    console.log(`${now.toFixed(1).padStart(12)} ${current.name.padEnd(14)} ${text}`);
  }

  count(group: string, name: string): void {
    const counts = (this.counts[group] ??= {});
    counts[name] = (counts[name] ?? 0) + 1;
  }
}
