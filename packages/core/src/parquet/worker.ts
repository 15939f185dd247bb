/** The entry point of a worker thread. It answers each job in turn. */
import { parentPort } from "node:worker_threads";
import { isVarveError, messageOf } from "#errors";
import { perform, type JobMessage, type Outcome, type PackedMessage } from "./pool/jobs.js";
import { loadWasm } from "./wasm.js";

function outcomeOf(job: JobMessage): [Outcome, transfer: ArrayBuffer[]] {
  try {
    const done = perform(job);
    return [{ output: done.output }, done.buffers()];
  } catch (error) {
    const { code, details } = isVarveError(error)
      ? error
      : { code: "INTERNAL" as const, details: {} };
    return [{ error: { code, message: messageOf(error), details } }, []];
  }
}

loadWasm();
parentPort!.on("message", ({ data, buffer }: PackedMessage<JobMessage>) => {
  const [outcome, transfer] = outcomeOf(data);
  parentPort!.postMessage({ data: outcome, buffer }, [...transfer, buffer]);
});
