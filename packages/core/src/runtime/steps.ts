import { shareEventLoop } from "#storage";

/** Long work that yields wherever it may pause, so that one algorithm serves both kinds of caller. */
export type Steps<Result> = Generator<void, Result, void>;

/** Few enough rows that any kernel gets through them in a few milliseconds. */
export const ROWS_PER_STEP = 16_384;

export function runAtOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Lets timers and sockets have their turn between the steps. */
export async function runGradually<Result>(steps: Steps<Result>): Promise<Result> {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
    await shareEventLoop();
  }
}

/** Calls `work` for each range of rows, with a pause between them. */
function* rangeSteps(length: number, work: (start: number, end: number) => void): Steps<void> {
  for (let start = 0; start < length; start += ROWS_PER_STEP) {
    work(start, Math.min(length, start + ROWS_PER_STEP));
    if (length > ROWS_PER_STEP) yield;
  }
}

export function inRanges(
  length: number,
  work: (start: number, end: number) => void,
): Promise<void> {
  return runGradually(rangeSteps(length, work));
}
