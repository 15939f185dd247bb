/** Lists, drops and resets consumers, and tells vacuum what they still need. */
import { isVarveError, VarveError, type ErrorCode } from "#errors";
import type { RequestOptions } from "#storage";
import type { TableContext } from "../../engine/run-transaction.js";
import type { Pin } from "../../format/table-maintenance.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { mapConcurrently } from "../../runtime/concurrency.js";
import { checkChoice, checkOptions } from "../../runtime/options.js";
import { commitsFrom } from "../commits.js";
import { checkSameTable, nextVersion, type ChangePosition } from "../position.js";
import { checkStart, START_OPTIONS, startPosition, type ConsumerStart } from "../start.js";
import { progressAt, writableStore } from "./find-start.js";
import { dropOutsidePins, outsideConsumers } from "./outside-pins.js";
import {
  consumerNames,
  expiryOf,
  pinOf,
  positionsFolder,
  PositionStore,
  saveNewPin,
  type PositionsLocation,
  type SavedState,
} from "./position-store.js";

const CONSUMERS_AT_ONCE = 8;

export interface ConsumersOptions extends RequestOptions {
  /** Where the positions are kept, if not in the table's folder. */
  positions?: PositionsLocation;
}

export interface DropConsumerOptions extends ConsumersOptions {
  /** Checks the request, and changes nothing. */
  dryRun?: boolean;
}

export type ResetConsumerOptions = DropConsumerOptions & ConsumerStart;

export interface ConsumerStatus {
  name: string;
  position: ChangePosition;
  /** How many versions it has not read to their end. */
  lagVersions: number;
  /** The age of the oldest commit that it has not read; 0 if there is none, null with a `problem`. */
  lagMs: number | null;
  savedAt: Date;
  /** When vacuum stops, or stopped, keeping files for it. */
  expiresAt: Date | null;
  /** Why it cannot go on from its position, as far as the table's log tells. */
  problem: ErrorCode | null;
}

async function savedStates(format: TableFormat, at?: PositionsLocation, signal?: AbortSignal) {
  const folder = await positionsFolder(format.folder, at);
  const names = await consumerNames(folder, signal);
  const found = await mapConcurrently(names, CONSUMERS_AT_ONCE, async (name) => {
    const saved = await new PositionStore(folder, name).readEarliest(signal);
    return saved ? [{ name, saved }] : [];
  });
  return found.flat();
}

/** The consumers that the table knows of, and those in `positions` if that is given. */
async function allConsumers(format: TableFormat, at?: PositionsLocation, signal?: AbortSignal) {
  const given = at === undefined ? undefined : await positionsFolder(format.folder, at);
  const found = await Promise.all([
    savedStates(format, undefined, signal),
    given ? savedStates(format, at, signal) : [],
    outsideConsumers(format.folder, given, signal),
  ]);
  return found.flat();
}

export async function consumerPins(
  { format }: TableContext,
  { positions, signal }: ConsumersOptions,
): Promise<Pin[]> {
  const consumers = await allConsumers(format, positions, signal);
  const { tableId } = await format.latest({ signal });
  return consumers
    .filter(({ saved }) => saved.position.tableId === tableId && expiryOf(saved) > Date.now())
    .map(({ name, saved }) => pinOf(name, saved.position));
}

export async function listConsumers(
  { format }: TableContext,
  options: ConsumersOptions,
): Promise<ConsumerStatus[]> {
  checkOptions("consumers", options, ["positions", "signal"]);
  const { positions, signal } = options;
  const find = positions === undefined ? allConsumers : savedStates;
  const consumers = await find(format, positions, signal);
  if (consumers.length === 0) return [];
  const head = await format.latest({ signal });
  return mapConcurrently(consumers, CONSUMERS_AT_ONCE, ({ name, saved }) =>
    statusOf(format, head, name, saved, signal),
  );
}

export async function statusOf(
  format: TableFormat,
  head: TableState,
  name: string,
  saved: SavedState,
  signal?: AbortSignal,
): Promise<ConsumerStatus> {
  const { position } = saved;
  let lagMs: number | null = null;
  let problem: ErrorCode | null = null;
  try {
    checkSameTable(position, head);
    const since = await waitingSince(format, head, saved, signal);
    lagMs = since === undefined ? 0 : Math.max(0, Math.round(Date.now() - since));
  } catch (error) {
    if (!isVarveError(error, "TABLE_REPLACED", "CHANGES_ROLLED_BACK", "CHANGES_EXPIRED"))
      throw error;
    problem = error.code;
  }
  return {
    name,
    position,
    lagVersions: lagMs === 0 ? 0 : Math.max(0, head.version + 1 - nextVersion(position)),
    lagMs,
    savedAt: new Date(saved.savedAt),
    expiresAt: saved.expiresAfterMs === undefined ? null : new Date(expiryOf(saved)),
    problem,
  };
}

/** The time of the oldest unread commit. During the first snapshot, the last save counts too. */
async function waitingSince(
  format: TableFormat,
  head: TableState,
  { position, savedAt }: SavedState,
  signal?: AbortSignal,
): Promise<number | undefined> {
  const { inSnapshot } = position;
  const after = inSnapshot ? { ...position, offset: undefined } : position;
  for await (const { state } of commitsFrom(format, after, head, signal)) {
    return Math.min(state.timestamp, inSnapshot ? savedAt : Infinity, Date.now() - 1);
  }
  return inSnapshot ? Math.min(savedAt, Date.now() - 1) : undefined;
}

/** The consumer's saved state, or `undefined` if that is there but corrupt. */
async function existingState(store: PositionStore, signal?: AbortSignal) {
  try {
    const saved = await store.read(signal);
    if (saved) return saved;
  } catch (error) {
    if (isVarveError(error, "CORRUPT_FILE")) return undefined;
    throw error;
  }
  const { name, folder } = store;
  throw new VarveError("CONSUMER_NOT_FOUND", `There is no consumer "${name}" in ${folder.url}.`, {
    details: { name },
  });
}

/** Forgets a consumer, which releases its files to vacuum and fences a process that runs it. */
export async function dropConsumer(
  context: TableContext,
  name: string,
  options: DropConsumerOptions,
): Promise<void> {
  checkOptions("dropConsumer", options, ["positions", "dryRun", "signal"]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  const { positions, dryRun, signal } = options;
  const store = await writableStore(context, name, { positions, allowUnprotected: true });
  try {
    await existingState(store, signal);
  } catch (error) {
    const mayBeOutside = isVarveError(error, "CONSUMER_NOT_FOUND") && positions === undefined;
    if (mayBeOutside && (await dropOutsidePins(context.format.folder, name, dryRun))) return;
    throw error;
  }
  if (!dryRun) await (await store.takeOwnership(signal)).save(undefined);
}

/** Moves a consumer to a new start, and fences a process that runs it. */
export async function resetConsumer(
  context: TableContext,
  name: string,
  options: ResetConsumerOptions,
): Promise<ConsumerStatus> {
  checkOptions("resetConsumer", options, [...START_OPTIONS, "positions", "dryRun", "signal"]);
  checkChoice("dryRun", options.dryRun, [true, false]);
  checkStart(options);
  const { format } = context;
  const { signal } = options;
  // If the table cannot record the new position, the consumer's next run is the one that says so.
  const store = await writableStore(context, name, { ...options, allowUnprotected: true });
  const previous = await existingState(store, signal);
  const head = await format.latest({ signal });
  const progress = progressAt(await startPosition(format, head, options, signal), head);
  const state = { ...progress, savedAt: Date.now(), expiresAfterMs: previous?.expiresAfterMs };
  if (!options.dryRun)
    await saveNewPin(format.folder, await store.takeOwnership(signal), state, previous);
  return statusOf(format, head, name, state, signal);
}
