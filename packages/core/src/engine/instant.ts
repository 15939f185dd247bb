import { types } from "node:util";
import { VarveError } from "#errors";
import { toScalar } from "../columns/values.js";
import { TIMESTAMP } from "../schema/data-types.js";

const WITHOUT_ZONE = /^[+-]?\d+(?:-\d+){0,2}(?:[T ][\d:.]*)?$/i;

/** An option that gives a time, in milliseconds since the epoch. */
export function parseInstant(name: string, time: Date | string, round?: "up"): number {
  let micros: bigint;
  try {
    micros = toScalar(TIMESTAMP, types.isDate(time) ? time : time.trim()) as bigint;
  } catch (cause) {
    throw new VarveError(
      "INVALID_ARGUMENT",
      `${name} must be a Date or an ISO time such as 2026-01-31T12:00:00Z, not ${String(time)}.`,
      { cause },
    );
  }
  if (typeof time === "string") refuseAmbiguousTime(time, micros);
  return Number((round ? micros + 999n : micros) / 1000n);
}

/**
 * Text without a zone could mean UTC or the machine's time, and a restore to the wrong one undoes
 * hours of writes. So it is taken only where the two agree. `micros` is the text read as UTC.
 */
export function refuseAmbiguousTime(text: string, micros: bigint): void {
  const asUtc = new Date(Number(micros / 1000n));
  const minutes = -asUtc.getTimezoneOffset();
  if (!minutes || !WITHOUT_ZONE.test(text.trim())) return;
  const clock = asUtc.toISOString().replace(/(?:\.000)?Z$/, "");
  const hoursAndMinutes = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  throw new VarveError(
    "INVALID_ARGUMENT",
    `The time ${text} has no zone, and this machine is not on UTC. Write ${clock}${minutes < 0 ? "-" : "+"}${hoursAndMinutes} for its local time, or ${clock}Z for UTC.`,
  );
}
