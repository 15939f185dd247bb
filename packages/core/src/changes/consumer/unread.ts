/** What a consumer has still to read, one version at a time: the rest of its snapshot, then commits. */
import { isVarveError, VarveError } from "#errors";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { structType } from "../../schema/data-types.js";
import { findField, walkFields } from "../../schema/lookup.js";
import { parseType, typeToString } from "../../schema/type-text.js";
import type { Schema, StructType } from "../../schema/types.js";
import { commitsFrom, stateOf } from "../commits.js";
import { positionAfter, type ChangePosition } from "../position.js";
import { readVersions, type VersionChanges } from "../read-versions.js";
import { incompatibility } from "../schema-changes.js";
import { Selection } from "../selection.js";
import { VersionReader } from "../version-reader.js";
import type { ConsumerOptions } from "./options.js";
import type { ConsumerProgress } from "./position-store.js";

export interface UnreadVersion extends VersionChanges {
  readonly inSnapshot: boolean;
  /** The table's columns at this version, as a consumer saves them. */
  readonly columns: string;
}

const columnTexts = new WeakMap<Schema, string>();

export function columnsOf({ definition: { schema } }: TableState): string {
  if (!columnTexts.has(schema)) columnTexts.set(schema, typeToString(structType(schema)));
  return columnTexts.get(schema)!;
}

/** Gives the same object for versions whose columns are the same, so that they can share a batch. */
function selections(head: TableState, options: ConsumerOptions) {
  const made = new Map<string, Selection>();
  return (state: TableState): Selection => {
    const { schema } = state.definition;
    const stored = [...walkFields(schema)].map(({ field }) => [field.id, field.physicalName]);
    const key = columnsOf(state) + JSON.stringify(stored);
    if (!made.has(key)) {
      const later = head.definition.schema.filter(({ name }) => !findField(schema, name));
      made.set(key, new Selection(schema, options, later));
    }
    return made.get(key)!;
  };
}

export async function* unreadVersions(
  format: TableFormat,
  progress: ConsumerProgress,
  head: TableState,
  options: ConsumerOptions,
): AsyncGenerator<UnreadVersion> {
  const { signal } = options;
  const selectionAt = selections(head, options);
  let { position, columns } = progress;
  if (position.inSnapshot) {
    const { state, shown } = await snapshotAsBegun(format, progress, head, signal);
    const selection = selectionAt(shown);
    checkColumnsKept(columns, shown, selection, options);
    columns = columnsOf(shown);
    const snapshot = await readSnapshot(format, state, selection, position, signal);
    yield { ...snapshot, inSnapshot: true, columns };
    position = positionAfter(state);
  }
  const versions = readVersions(
    { format, end: head, signal },
    commitsFrom(format, position, head, signal),
    {
      options,
      offset: position.offset ?? 0,
      selectionFor: async ({ state }) => selectionAt(state),
    },
  );
  for await (const version of versions) {
    const { view, selection } = version.reader;
    checkColumnsKept(columns, view.state, selection, options);
    columns = columnsOf(view.state);
    yield { ...version, inSnapshot: false, columns };
  }
}

/**
 * The snapshot, and the state whose columns its rows are `shown` with. An Iceberg table's columns
 * change without a commit, so the ones that the first rows had must be looked for.
 */
async function snapshotAsBegun(
  format: TableFormat,
  { position, columns }: ConsumerProgress,
  head: TableState,
  signal?: AbortSignal,
): Promise<{ state: TableState; shown: TableState }> {
  const state = await stateOf(format, position, head, signal);
  if (!state) throw snapshotExpired(position);
  const { snapshotId } = state;
  const fits = (other: TableState) => columns === undefined || columns === columnsOf(other);
  if (fits(state) || snapshotId === undefined) return { state, shown: state };
  const written = await format.stateAt({ snapshotId }, { signal });
  if (fits(written)) return { state: written, shown: written };
  return { state, shown: fits(head) ? head : state };
}

async function readSnapshot(
  { folder }: TableFormat,
  state: TableState,
  selection: Selection,
  position: ChangePosition,
  signal?: AbortSignal,
): Promise<VersionChanges> {
  // Offsets count every file, in an order that no checkpoint or filter changes.
  const { files } = await state.planFiles(undefined, { signal });
  const sources = files
    .toSorted((a, b) => (a.path < b.path ? -1 : 1))
    .map((file) => ({ kind: "insert" as const, file }));
  const reader = new VersionReader({ folder, state }, { sources }, selection);
  async function* read() {
    try {
      yield* reader.read({ offset: position.offset, signal });
    } catch (error) {
      throw isVarveError(error, "FILE_NOT_FOUND") ? snapshotExpired(position, error) : error;
    }
  }
  return { reader, chunks: read() };
}

function snapshotExpired({ version }: ChangePosition, cause?: unknown): VarveError {
  return new VarveError(
    "CHANGES_EXPIRED",
    `The consumer was reading the rows of version ${version}, which has been vacuumed since. Reset it, to start from a new snapshot.`,
    { cause, details: { version } },
  );
}

/** A handler finds columns by name, so it must not be left to find one missing. */
function checkColumnsKept(
  before: string | undefined,
  state: TableState,
  selection: Selection,
  options: ConsumerOptions,
) {
  if (options.allowSchemaChanges || before === undefined || before === columnsOf(state)) return;
  const reason = incompatibility(
    (parseType(before) as StructType).fields,
    state.definition.schema,
    {
      columns: options.columns && selection.fields,
      byName: true,
    },
  );
  if (!reason) return;
  throw new VarveError(
    "CHANGES_SCHEMA_CHANGED",
    `At version ${state.version}, ${reason}. Everything before it was delivered. When the handler is ready for the new columns, resume with allowSchemaChanges (--allow-schema-changes).`,
    { details: { version: state.version, resumeFrom: state.version } },
  );
}
