import { VarveError } from "#errors";
import type { TableContext } from "../../engine/run-transaction.js";
import type { TableFormat } from "../../format/table-format.js";
import type { TableState } from "../../format/table-state.js";
import { checkSameTable, isAtHead, type ChangePosition } from "../position.js";
import { feedIsOff } from "../refusals.js";
import { Selection } from "../selection.js";
import { startPosition } from "../start.js";
import type { ConsumerOptions } from "./options.js";
import { pinCopier } from "./outside-pins.js";
import {
  positionsFolder,
  PositionStore,
  type ConsumerProgress,
  type SavedState,
} from "./position-store.js";
import { checkSameSelection } from "./selection-digest.js";
import { columnsOf } from "./unread.js";

/** Overrules the saved position, for a consumer whose true position is kept elsewhere. */
export type Resume = (saved: SavedState | undefined) => Promise<ConsumerProgress | undefined>;

export async function writableStore(
  context: TableContext,
  name: string,
  {
    positions: at,
    allowUnprotected = false,
  }: Pick<ConsumerOptions, "positions" | "allowUnprotected">,
) {
  try {
    if (at === undefined) context.assertWritable();
  } catch (cause) {
    throw new VarveError(
      "READ_ONLY",
      "A consumer keeps its position in the table's folder, and the table was opened with readOnly. Give it another place with positions (--positions).",
      { cause },
    );
  }
  const { folder } = context.format;
  const store = new PositionStore(await positionsFolder(folder, at), name);
  const isOutside = store.folder.url !== (await positionsFolder(folder)).url;
  if (isOutside) store.copyPin = pinCopier(context, store, allowUnprotected);
  return store;
}

export function progressAt(position: ChangePosition, head: TableState): ConsumerProgress {
  const columns = isAtHead(position, head) ? columnsOf(head) : undefined;
  return { position, columns, chosen: true };
}

/** Where a consumer would start now. It writes nothing, and throws if the options do not fit the table. */
export async function findStart(
  format: TableFormat,
  store: PositionStore,
  options: ConsumerOptions,
  resume?: Resume,
) {
  const { signal } = options;
  const head = await format.latest({ signal });
  new Selection(head.definition.schema, options);
  const previous = await store.read(signal);
  if (previous) checkSameTable(previous.position, head);
  const resumed = resume ? await resume(previous) : previous;
  if (previous && resumed && !resumed.chosen) checkSameSelection(store.name, previous, options);
  if (resumed) return { previous, progress: resumed, isStartUnverified: false };

  const position = await startPosition(format, head, options, signal);
  const atHead = isAtHead(position, head);
  const needsFeed = !options.appendsOnly && (position.inSnapshot ?? atHead);
  if (needsFeed && !head.capabilities.changeFeed) {
    throw feedIsOff(head.version);
  }
  return { previous, progress: progressAt(position, head), isStartUnverified: !atHead };
}
