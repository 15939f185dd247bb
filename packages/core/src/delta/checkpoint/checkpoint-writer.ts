/**
 * Writes checkpoints, each as one Parquet file under the classic name, which is atomic and valid
 * for V1 and V2 alike.
 *
 * The writer keeps its last checkpoint's bytes. A row group of adds that are all still live is copied
 * into the next one without decoding. Small groups at the end are merged with the new adds like the
 * digits of a binary counter, so groups stay few and each add is encoded only a few times.
 */
import { MemoryStore, readRequired, type Folder, type RequestOptions } from "#storage";
import { ERASURE_APP, OWN_APP_PREFIX } from "../../format/change-set.js";
import { openParquet, type ParquetFile } from "../../parquet/parquet-file.js";
import { writeHint } from "../../format/hint-file.js";
import { ParquetWriter } from "../../parquet/parquet-writer.js";
import type { DeltaState } from "../delta-state.js";
import type { Action, AddAction, RemoveAction } from "../log/actions.js";
import { readCheckpointHint } from "../log/listing.js";
import { checkpointPath, LAST_CHECKPOINT } from "../log/log-paths.js";
import type { TableConfig } from "../metadata/table-config.js";
import { CheckpointBatches } from "./checkpoint-batches.js";

/** A few megabytes of adds. Encoding or decoding a group takes several times its size. */
const GROUP_ROWS = 8_192;

interface AddGroup {
  readonly index: number;
  readonly adds: readonly AddAction[];
}

interface Encoded {
  readonly config: TableConfig;
  readonly file: ParquetFile;
  readonly groups: readonly AddGroup[];
}

export class CheckpointWriter {
  readonly #folder: Folder;
  #previous: Encoded | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  /** Resolves to false if the version had a checkpoint already. */
  async write(state: DeltaState, options?: RequestOptions): Promise<boolean> {
    const { config, version } = state;
    config.assertWritable();
    const batches = new CheckpointBatches(config);
    const adds = await state.liveFiles(options);
    const erasedAt = Number((await state.txnVersion(ERASURE_APP)) ?? -Infinity);
    const oldest = Math.max(Date.now() - config.settings.tombstoneRetentionMs, erasedAt + 1);
    const removes = (await state.tombstones(options)).filter(
      (remove) => (remove.deletionTimestamp ?? 0) >= oldest,
    );
    const others = [...tableActions(state, batches.isV2), ...removes.map(tombstoneAction)];

    const scratch = new MemoryStore();
    const path = checkpointPath(version);
    const { compression } = config.settings;
    const writer = new ParquetWriter(scratch, path, batches.fields, { compression, ...options });
    const previous = this.#previous?.config === config ? this.#previous : undefined;
    const reusable = previous?.groups ?? [];
    const { copied, fresh } = splitAdds(adds, reusable);
    const otherGroups = chunks(others);
    try {
      for (const group of otherGroups) await writer.write([batches.of(group)]);
      for (const { index } of copied) await writer.copyRowGroup(previous!.file, index);
      for (const group of fresh) await writer.write([batches.ofAdds(group)]);
      await writer.close();
    } catch (error) {
      await writer.abort();
      throw error;
    }

    const { bytes } = await readRequired(scratch, path);
    const file = await openParquet(scratch, path, { size: bytes.length });
    const groups = [...copied.map((group) => group.adds), ...fresh].map((group, index) => ({
      index: otherGroups.length + index,
      adds: group,
    }));
    const asPlanned = file.rowGroups.length === otherGroups.length + groups.length;
    this.#previous = asPlanned ? { config, file, groups } : undefined;

    const { created } = await this.#folder.putIfAbsent(path, bytes, options);
    state.replay.files.flatten(
      groups.flatMap((group) => group.adds),
      removes,
    );
    if (created && version > ((await readCheckpointHint(this.#folder, options)) ?? -1)) {
      const size = others.length + adds.length;
      const hint = { version, size, sizeInBytes: bytes.length, numOfAddFiles: adds.length };
      await writeHint(this.#folder, LAST_CHECKPOINT, `${JSON.stringify(hint)}\n`, options);
    }
    return created;
  }
}

function tableActions({ replay, config, version }: DeltaState, isV2: boolean): Action[] {
  const oldestTxn = Date.now() - config.settings.txnRetentionMs;
  const txns = [...replay.txns.values()].filter(
    ({ appId, lastUpdated }) =>
      appId.startsWith(OWN_APP_PREFIX) || (lastUpdated ?? Infinity) > oldestTxn,
  );
  return [
    ...(isV2 ? [{ checkpointMetadata: { version } }] : []),
    { protocol: replay.protocol },
    { metaData: config.metadata },
    ...txns.map((txn) => ({ txn })),
    ...[...replay.domains.values()].map((domain) => ({
      domainMetadata: { ...domain, removed: false },
    })),
  ];
}

function tombstoneAction(remove: RemoveAction): Action {
  return { remove: { ...remove, dataChange: false } };
}

function splitAdds(adds: readonly AddAction[], reusable: readonly AddGroup[]) {
  // Live files keep their order, so a group that lost none is still one run of `adds`.
  const groupStartingAt = new Map(reusable.map((group) => [group.adds[0], group]));
  const copied: AddGroup[] = [];
  let rest: AddAction[] = [];
  for (let at = 0; at < adds.length;) {
    const group = groupStartingAt.get(adds[at]);
    if (group?.adds.every((add, offset) => adds[at + offset] === add)) {
      copied.push(group);
      at += group.adds.length;
    } else {
      rest.push(adds[at++]);
    }
  }
  while (copied.length > 0) {
    const last = copied.at(-1)!.adds;
    if (last.length > rest.length || last.length + rest.length > GROUP_ROWS) break;
    rest = last.concat(rest);
    copied.pop();
  }
  return { copied, fresh: chunks(rest) };
}

function chunks<T>(items: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / GROUP_ROWS) }, (_, index) =>
    items.slice(index * GROUP_ROWS, (index + 1) * GROUP_ROWS),
  );
}
