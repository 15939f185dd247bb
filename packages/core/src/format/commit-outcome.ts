/**
 * Decides what became of a commit. Both formats, every catalog and `publish` go through here.
 *
 * Once a commit has been sent, its files may be deleted, or its operation run again, only on proof
 * that it did not land and never can. An error is no such proof: a store can fail after it has
 * stored the file. Neither is "already exists" or a 409: a store or gateway that sends a request
 * again gets that answer from the request's own first copy. So the commit is looked for in the
 * table and sent again, unchanged, until there is proof. Without proof the outcome is unknown.
 */
import { messageOf, VarveError, type ErrorDetails } from "#errors";
import { backOff } from "../runtime/sleep.js";

const MAX_SENDS = 7;
const BACK_OFF = { firstMs: 20, maxMs: 1000 };

/** The answer to one request to commit. `T` is what a commit that landed gives back. */
export type SendResult<T> =
  | ({ readonly kind: "committed" } & T)
  /**
   * The table has moved on, possibly through this very commit. `certain` says that no request for
   * this commit, earlier ones included, has landed or ever can.
   */
  | { readonly kind: "lost"; readonly certain?: boolean }
  /** This one request changed nothing and never will, as when it was denied or never sent. */
  | { readonly kind: "refused"; readonly error: unknown }
  | { readonly kind: "unknown"; readonly cause: unknown };

/** The commit landed, or it did not and never can. */
export type Proof<T> = ({ readonly kind: "committed" } & T) | { readonly kind: "lost" };

/** One commit on one base, with all of its files written. */
export interface CommitAttempt<T> {
  /** Sends the same commit on each call. An error counts as an unknown result. */
  send(): Promise<SendResult<T>>;
  /**
   * Looks in the table for proof, where `send` cannot give it. `mayArriveLate` says that a request
   * went unanswered, and so may still be on its way.
   */
  findProof?(mayArriveLate: boolean): Promise<Proof<T> | undefined>;
}

/**
 * Sends a commit until its outcome is proven. After `lost` or `refused`, and only then, the commit
 * is not in the table and never will be. It takes no abort signal, because a caller who aborts
 * still needs to know whether the commit landed.
 *
 * @throws COMMIT_OUTCOME_UNKNOWN, and nothing else. `advice` ends its message.
 */
export async function settleCommit<T>(
  attempt: CommitAttempt<T>,
  { name, advice, details }: { name: string; advice: string; details?: ErrorDetails },
): Promise<Proof<T> | { readonly kind: "refused"; readonly error: unknown }> {
  let mayArriveLate = false;
  let cause: unknown;
  for (let sends = 0; sends < MAX_SENDS; sends++) {
    if (sends > 0) await backOff(sends - 1, BACK_OFF);
    const result = await attempt.send().catch((cause: unknown) => unknownResult(cause));
    if (result.kind === "committed" || (result.kind === "lost" && result.certain)) return result;
    if (result.kind === "refused") {
      // A later request's refusal says nothing about the requests before it.
      if (sends === 0) return result;
      cause ??= result.error;
    } else if (result.kind !== "lost") {
      mayArriveLate = true;
      cause = result.cause;
    }
    try {
      const proof = await attempt.findProof?.(mayArriveLate);
      if (proof) return proof;
    } catch (error) {
      cause = error;
    }
  }
  const reason = cause === undefined ? "The table's history does not tell." : messageOf(cause);
  throw new VarveError(
    "COMMIT_OUTCOME_UNKNOWN",
    `Whether ${name} landed is unknown: ${reason} No file was deleted. ${advice}`,
    { cause, details },
  );
}

export function unknownResult(cause: unknown) {
  return { kind: "unknown", cause } as const;
}
