import { spawn } from "node:child_process";
import { pipeline } from "node:stream/promises";
import type { ChangeBatch, ConsumerOptions, Table } from "#core";
import { isVarveError, messageOf, throwIfAborted, VarveError } from "#errors";
import { usageError } from "../framework/failure.js";
import type { Session } from "../framework/session.js";

type Deliver = (batch: ChangeBatch) => Promise<void>;

export async function runConsumer(
  session: Session,
  table: Table,
  { name, exec }: { name: string; exec: string | undefined },
  options: ConsumerOptions,
): Promise<void> {
  const { signal, status } = session;
  const deliver = exec === undefined ? printer(session) : feeder(session, name, exec);
  const onRetry = (error: VarveError) => status.warn(`Trying again: ${error.message}`);
  try {
    await table.consume(name, deliver, { ...options, onRetry, signal });
    throwIfAborted(signal);
  } catch (error) {
    // A signal is the normal way to end --follow. An interrupted batch is delivered again.
    if (!(options.follow && isVarveError(error, "ABORTED"))) throw error;
  }
}

function printer(session: Session): Deliver {
  const { format } = session;
  if (format === "parquet" || format === "arrow") {
    throw usageError(
      `A consumer saves its position after each batch, and ${format} output is whole only at its end. Use jsonl or csv, or --exec to get one ${format} file for each batch.`,
    );
  }
  let printed: string | undefined;
  return async (batch) => {
    const names = JSON.stringify(batch.schema.map(({ name }) => name));
    await session.printRows(batch, { header: format === "table" || names !== printed });
    printed = names;
  };
}

/** Runs the command once for each batch, with the batch on its standard input. */
function feeder(session: Session, name: string, command: string): Deliver {
  const { io } = session;
  const format = session.formatChosen ? session.format : "jsonl";
  return async (batch) => {
    const env = {
      ...io.env,
      VARVE_CONSUMER: name,
      VARVE_ROWS: String(batch.length),
      VARVE_POSITION: JSON.stringify(batch.end),
    };
    const child = spawn(command, { shell: true, env, stdio: ["pipe", "inherit", "inherit"] });
    const ending = new Promise<string | undefined>((resolve) => {
      child.on("error", (error) => resolve(`could not be started: ${messageOf(error)}`));
      child.on("exit", (code, signal) => {
        if (code === 0) resolve(undefined);
        else resolve(signal ? `was ended by ${signal}` : `exited with ${code}`);
      });
    });
    const feeding = pipeline(session.encodeRows(batch, format), child.stdin);
    const unfed: unknown = await feeding.catch((error: unknown) => error);
    const failure = (await ending) ?? (unfed ? "did not read all of its input" : undefined);
    if (isVarveError(unfed)) throw unfed;
    if (failure === undefined) return;
    throwIfAborted(session.signal);
    throw new VarveError(
      "COMMAND_FAILED",
      `The command of --exec ${failure}. The position was not saved, so the next run gets the same changes.`,
    );
  };
}
