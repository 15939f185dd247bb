import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { StatisticsFilter } from "../expression/statistics.js";
import { NO_TXN_VERSION, type AppTransaction } from "../format/change-set.js";
import type { DataFile, FileDeletes } from "../format/data-file.js";
import type {
  Capabilities,
  FilePlan,
  EvolveOptions,
  TableDefinition,
} from "../format/table-state.js";
import type { TableState, WriteLayout } from "../format/table-state.js";
import { actionOf, DataFiles } from "./files/data-files.js";
import { deltaLayout } from "./files/write-layout.js";
import { refuseUndoneTxn } from "./history/undone-txns.js";
import type { AddAction, RemoveAction } from "./log/actions.js";
import type { Replay } from "./log/replay.js";
import { evolveConfig } from "./metadata/evolve.js";
import type { TableConfig } from "./metadata/table-config.js";
import { readVector } from "./vectors/vector-files.js";

/** What the states of one definition share. A config belongs to one folder. */
const shared = new WeakMap<TableConfig, { files: DataFiles; layout?: WriteLayout }>();

/** A replayed version under a config: its own, or for a draft the one that is to be committed. */
export class DeltaState implements TableState {
  readonly #folder: Folder;
  readonly #shared: { files: DataFiles; layout?: WriteLayout };

  constructor(
    folder: Folder,
    readonly replay: Replay,
    readonly config: TableConfig,
  ) {
    this.#folder = folder;
    this.#shared = shared.get(config) ?? { files: new DataFiles(folder, config) };
    shared.set(config, this.#shared);
  }

  get version(): number {
    return this.replay.version;
  }

  get timestamp(): number {
    const { inCommitTimestamp, anchor } = this.replay;
    const recorded = this.version >= this.config.timedFrom ? inCommitTimestamp : undefined;
    return recorded ?? Math.floor(anchor.lastModified);
  }

  get tableId(): string {
    return this.config.metadata.id;
  }

  get definition(): TableDefinition {
    return this.config.definition;
  }

  get capabilities(): Capabilities {
    return this.config.capabilities;
  }

  get details(): Readonly<Record<string, unknown>> {
    const { protocol, metadata, features } = this.config;
    return {
      name: metadata.name ?? null,
      description: metadata.description ?? null,
      minReaderVersion: protocol.minReaderVersion,
      minWriterVersion: protocol.minWriterVersion,
      features: [...features].sort(),
    };
  }

  get matchColumnsBy(): "name" | "id" {
    return this.config.mapping === "id" ? "id" : "name";
  }

  /** Presents the log's actions as data files. */
  get files(): DataFiles {
    return this.#shared.files;
  }

  liveFiles(options?: RequestOptions): Promise<readonly AddAction[]> {
    return this.replay.files.adds(options?.signal);
  }

  tombstones(options?: RequestOptions): Promise<readonly RemoveAction[]> {
    return this.replay.files.removes(options?.signal);
  }

  async planFiles(filter?: StatisticsFilter, options?: RequestOptions): Promise<FilePlan> {
    return this.files.plan(await this.liveFiles(options), filter);
  }

  async readDeletes(file: DataFile, options?: RequestOptions): Promise<FileDeletes> {
    const vector = actionOf(file).deletionVector;
    return vector ? { positions: await readVector(this.#folder, vector, file, options) } : {};
  }

  async txnVersion(appId: string): Promise<bigint | undefined> {
    const txn = this.replay.txns.get(appId);
    return txn && BigInt(txn.version) !== NO_TXN_VERSION ? BigInt(txn.version) : undefined;
  }

  get txnVersions(): ReadonlyMap<string, string> {
    const txns = [...this.replay.txns.values()].filter(
      ({ version }) => BigInt(version) !== NO_TXN_VERSION,
    );
    return new Map(txns.map(({ appId, version }) => [appId, String(version)]));
  }

  checkReplay(txn: AppTransaction, options?: RequestOptions): Promise<void> {
    return refuseUndoneTxn(this.#folder, this.replay, txn, options);
  }

  writeLayout(): WriteLayout {
    return (this.#shared.layout ??= deltaLayout(this.config, this.files));
  }

  evolve(definition: TableDefinition, options?: EvolveOptions): DeltaState {
    this.config.assertWritable();
    return new DeltaState(
      this.#folder,
      this.replay,
      evolveConfig(this.config, definition, options),
    );
  }
}

export function asDeltaState(state: TableState): DeltaState {
  if (state instanceof DeltaState) return state;
  throw new VarveError("INVALID_ARGUMENT", "The snapshot is not of a Delta table.");
}
