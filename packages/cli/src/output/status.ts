import type { Progress } from "#core";
import type { OutputStream } from "../framework/io.js";
import { printable } from "./printable.js";
import { truncate } from "./text-width.js";
import { formatBytes, formatCount, formatDuration } from "./units.js";

const QUIET_START_MS = 400;
const REDRAW_MS = 100;
const BAR_WIDTH = 24;
const ERASE_LINE = "\r\x1b[K";

interface StatusStyle {
  readonly json: boolean;
  readonly quiet: boolean;
  readonly showProgress: boolean;
}

/** Writes notes and a progress bar to standard error. The bar is erased before other output. */
export class Status {
  readonly #stream: OutputStream;
  readonly #style: StatusStyle;
  #nextDraw = Date.now() + QUIET_START_MS;
  #phase = { name: "", since: 0, hasTotal: false };
  #drawn = false;

  constructor(stream: OutputStream, style: StatusStyle) {
    this.#stream = stream;
    this.#style = style;
  }

  note(message: string): void {
    if (this.#style.quiet) return;
    this.report({ note: message }, message);
  }

  warn(message: string): void {
    this.report({ warning: message }, `varve: warning: ${message}`);
  }

  /** Prints a report that the user asked for: as JSON if the format is jsonl, else as `text`. */
  report(facts: object, sentence: string): void {
    this.clear();
    this.#stream.write(`${printable(this.#style.json ? JSON.stringify(facts) : sentence)}\n`);
  }

  progress(progress: Progress): void {
    if (!this.#style.showProgress) return;
    const now = Date.now();
    if (progress.phase !== this.#phase.name) {
      this.#phase = { name: progress.phase, since: now, hasTotal: false };
    }
    // A write from files reports both rows and bytes. Only bytes have a total, so they are shown.
    if (progress.total) this.#phase.hasTotal = true;
    else if (this.#phase.hasTotal) return;
    if (now < this.#nextDraw) return;
    this.#nextDraw = now + REDRAW_MS;
    this.#drawn = true;
    const line = printable(progressLine(progress, now - this.#phase.since));
    this.#stream.write(ERASE_LINE + truncate(line, (this.#stream.columns || 80) - 1));
  }

  clear(): void {
    if (this.#drawn) this.#stream.write(ERASE_LINE);
    this.#drawn = false;
  }
}

function progressLine({ phase, unit, done, total }: Progress, elapsedMs: number): string {
  const amount = unit === "bytes" ? formatBytes : formatCount;
  const suffix = unit === "bytes" ? "" : ` ${unit}`;
  if (!total) return `${phase}  ${amount(done)}${suffix}  ${formatDuration(elapsedMs)}`;
  const share = Math.min(done / total, 1);
  const bar = "#".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "-");
  const left = share > 0.02 ? `  ${formatDuration(elapsedMs / share - elapsedMs)} left` : "";
  const counts = `${amount(done)} of ${amount(total)}${suffix}`;
  return `${phase} [${bar}] ${Math.floor(share * 100)}%  ${counts}${left}`;
}
