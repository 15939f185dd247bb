/**
 * Why a writer stopped. A commit runs in the background, so there may be no call for it to fail.
 *
 * The program may still learn of the failure from its next call, so it is not thrown at once. It is
 * reported as a warning, and if the process comes to its end without having seen it, it is thrown
 * there as an uncaught exception. So a program that lost rows never exits with code 0.
 */
const unseen = new Set<WriterFailure<unknown>>();

function throwUnseen(): void {
  for (const failure of unseen) failure.rethrow();
}

/** `process.exit()` skips `beforeExit`. */
function failExitCode(code: number): void {
  if (code === 0) process.exitCode = 1;
}

export class WriterFailure<Row> {
  /** The rows that `write` took and that are certain not to be in the table. */
  unwritten: Row[] = [];

  constructor(
    public error: unknown,
    warn: (error: unknown) => void,
  ) {
    if (unseen.size === 0) process.on("beforeExit", throwUnseen).on("exit", failExitCode);
    unseen.add(this);
    // A call that is waiting for the commit gets the error first.
    setImmediate(() => {
      if (unseen.has(this)) warn(this.error);
    });
  }

  /** Notes that the program has been told. */
  markSeen(): void {
    if (!unseen.delete(this) || unseen.size > 0) return;
    process.off("beforeExit", throwUnseen).off("exit", failExitCode);
  }

  rethrow(): never {
    this.markSeen();
    throw this.error;
  }
}
