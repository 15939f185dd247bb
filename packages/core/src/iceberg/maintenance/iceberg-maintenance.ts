import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Fault } from "../../format/fault.js";
import type { Expiry, LogFacts, Ref, RefKind, Retention } from "../../format/table-maintenance.js";
import type { RetentionSetting, TableMaintenance } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import type { IcebergFormat } from "../iceberg-format.js";
import type { IcebergState } from "../iceberg-state.js";
import { findSnapshot } from "../metadata/snapshots.js";
import { booleanProperty, type Snapshot } from "../metadata/table-metadata.js";
import { TableFiles } from "../table-files.js";
import { TableShape } from "../table-shape.js";
import { manifestsSaved } from "../write/merge-manifests.js";
import { loadTable } from "./commit-metadata.js";
import { icebergExpiry } from "./iceberg-expiry.js";
import { checkRef, createRef, dropRef, fastForward, refsOf } from "./iceberg-refs.js";
import { metadataFaults } from "./metadata-faults.js";
import { MAX_SNAPSHOT_AGE, maxSnapshotAge } from "./retained-snapshots.js";

export class IcebergMaintenance implements TableMaintenance {
  readonly expiresByCommit = true;
  readonly #format: IcebergFormat;

  constructor(format: IcebergFormat) {
    this.#format = format;
  }

  retention(head: TableState): RetentionSetting & { log: RetentionSetting } {
    const state = head as IcebergState;
    state.assertWritable();
    if (!booleanProperty(state.metadata, "gc.enabled", true)) {
      throw new VarveError(
        "READ_ONLY",
        "The table has gc.enabled=false, which says that other tables may share its files. Nothing was deleted. If none does, set the property to true.",
        { details: { property: "gc.enabled" } },
      );
    }
    const setting = { retainMs: maxSnapshotAge(state.metadata), property: MAX_SNAPSHOT_AGE };
    return { ...setting, log: setting };
  }

  async expiry(head: TableState, retention: Retention, options?: RequestOptions): Promise<Expiry> {
    const { files, loaded } = head as IcebergState;
    const { catalog, archive } = this.#format;
    const { metadata } = await archive.complete(loaded!, options);
    return icebergExpiry({ catalog, files, archive }, metadata, retention);
  }

  async filesOf(state: TableState, options?: RequestOptions): Promise<Set<string>> {
    const { files, shape, snapshot } = state as IcebergState;
    const paths = new Set<string>();
    const manifests = await files.manifestsOf(snapshot, options);
    for await (const entries of files.liveEntries(manifests, shape, options)) {
      for (const { file } of entries) paths.add(files.paths.resolve(file.path));
    }
    return paths;
  }

  async *faults(head: TableState, { signal }: RequestOptions): AsyncIterable<Fault> {
    const { files, loaded, snapshot } = head as IcebergState;
    const { archive, catalog } = this.#format;
    async function hasExpired(each: Snapshot) {
      const latest = await loadTable(catalog, undefined, { signal });
      const { metadata } = await archive.complete(latest, { signal });
      return !findSnapshot(metadata, each["snapshot-id"]);
    }
    const shape = new TableShape((await archive.complete(loaded!, { signal })).metadata);
    // The handle's own cache would hide damage to a file that it has already read.
    yield* metadataFaults(new TableFiles(files.paths), shape, snapshot, hasExpired, { signal });
  }

  async logFacts(state: TableState, options?: RequestOptions): Promise<LogFacts> {
    const { files, loaded, snapshot } = state as IcebergState;
    const manifests = await files.manifestsOf(snapshot, options);
    const { metadata } = await this.#format.archive.complete(loaded!, options);
    return { logLength: metadata.snapshots.length, manifests: manifests.length };
  }

  async manifestsSaved(state: TableState, options?: RequestOptions): Promise<number> {
    const { files, shape, snapshot } = state as IcebergState;
    return manifestsSaved(shape, await files.manifestsOf(snapshot, options));
  }

  async refs(options?: RequestOptions): Promise<Ref[]> {
    return refsOf(await this.#metadata(options));
  }

  async findRef(name: string, options?: RequestOptions): Promise<Ref | undefined> {
    return (await this.refs(options)).find((ref) => ref.name === name);
  }

  checkRef(name: string, kind: RefKind, state: TableState): void {
    (state as IcebergState).assertWritable();
    checkRef(name, kind, state);
  }

  createRef(name: string, kind: RefKind, at: TableState, options?: RequestOptions) {
    return createRef(this.#format.catalog, uuidOf(at), { name, kind, at }, options);
  }

  async dropRef(ref: Ref, options?: RequestOptions): Promise<void> {
    const head = await this.#format.latest(options);
    head.assertWritable();
    await dropRef(this.#format.catalog, uuidOf(head), ref, options);
  }

  async fastForward(branch: string, ref: string, options: RequestOptions & { dryRun?: boolean }) {
    const to = await this.#format.stateAt({ ref }, { signal: options.signal });
    to.assertWritable();
    const moved = await fastForward(this.#format.catalog, uuidOf(to), { branch, to }, options);
    const { version, snapshotId } = to;
    return { name: branch, kind: "branch" as const, version, snapshotId, moved };
  }

  async #metadata(options?: RequestOptions) {
    return (await loadTable(this.#format.catalog, undefined, options)).metadata;
  }
}

function uuidOf(state: TableState): string | undefined {
  return (state as IcebergState).metadata["table-uuid"];
}
