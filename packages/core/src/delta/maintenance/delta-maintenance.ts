import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { Fault } from "../../format/fault.js";
import type { Expiry, LogFacts, Ref, RefKind, Retention } from "../../format/table-maintenance.js";
import type { RetentionSetting, TableMaintenance } from "../../format/table-maintenance.js";
import type { TableState } from "../../format/table-state.js";
import type { DeltaFormat } from "../delta-format.js";
import { asDeltaState } from "../delta-state.js";
import { listLog } from "../log/listing.js";
import { invalidProperty, PROPERTIES } from "../metadata/properties.js";
import { createTag, deleteTag, isOwnTag, listTags, readTag, type Tag } from "../tags.js";
import { deltaExpiry, filesBehind } from "./delta-expiry.js";
import { logFaults } from "./log-faults.js";

export class DeltaMaintenance implements TableMaintenance {
  readonly expiresByCommit = false;

  constructor(protected readonly format: DeltaFormat) {}

  retention(head: TableState): RetentionSetting & { log: RetentionSetting } {
    const { config } = asDeltaState(head);
    config.assertWritable();
    const setting = (name: "tombstoneRetentionMs" | "logRetentionMs") => {
      const property = PROPERTIES[name].key;
      if (config.settings[name] < Infinity) return { retainMs: config.settings[name], property };
      const text = JSON.stringify(config.configuration[property]);
      throw invalidProperty(
        property,
        `holds ${text}. Set it to a duration such as "interval 7 days".`,
      );
    };
    return { ...setting("tombstoneRetentionMs"), log: setting("logRetentionMs") };
  }

  expiry(head: TableState, retention: Retention, options?: RequestOptions): Promise<Expiry> {
    const listRefs = (request?: RequestOptions) => this.refs(request);
    return deltaExpiry(this.format, listRefs, asDeltaState(head), retention, options);
  }

  async filesOf(state: TableState, options?: RequestOptions): Promise<Set<string>> {
    return new Set(filesBehind(this.format.folder, await asDeltaState(state).liveFiles(options)));
  }

  faults(head: TableState, options: RequestOptions & { deep?: boolean }): AsyncIterable<Fault> {
    return logFaults(this.format.folder, asDeltaState(head).replay, options);
  }

  async logFacts({ version }: TableState, options?: RequestOptions): Promise<LogFacts> {
    const { commits, checkpoints } = await listLog(this.format.folder, 0, options);
    const checkpoint = checkpoints.findLast((listed) => listed.version <= version);
    return {
      logLength: commits.filter((listed) => listed.version <= version).length,
      commitsSinceCheckpoint: version - (checkpoint?.version ?? -1),
    };
  }

  async refs(options?: RequestOptions): Promise<Ref[]> {
    return this.#ownRefs(await listTags(this.format.folder, options), options);
  }

  async findRef(name: string, options?: RequestOptions): Promise<Ref | undefined> {
    const tag = await readTag(this.format.folder, name, options);
    return tag && (await this.#ownRefs([tag], options)).at(0);
  }

  checkRef(_name: string, kind: RefKind): void {
    if (kind === "branch") throw noBranches();
  }

  async createRef(name: string, _kind: RefKind, at: TableState, options?: RequestOptions) {
    const { folder } = this.format;
    const { version, tableId } = at;
    const taken = await readTag(folder, name, options);
    const isLeftOver = taken && (await this.#ownRefs([taken], options)).length === 0;
    if (isLeftOver) await deleteTag(folder, name, options);
    return createTag(folder, { name, version, tableId }, options);
  }

  dropRef({ name }: Ref, options?: RequestOptions): Promise<void> {
    return deleteTag(this.format.folder, name, options);
  }

  fastForward(): Promise<never> {
    return Promise.reject(noBranches());
  }

  /** Leaves out the tags of a dropped table that had this folder. */
  async #ownRefs(tags: readonly Tag[], options?: RequestOptions): Promise<Ref[]> {
    const { tableId } = await this.format.latest(options);
    const refs: Ref[] = [];
    for (const tag of tags) {
      if (!(await isOwnTag(this.format.folder, tag, tableId, options))) continue;
      refs.push({ name: tag.name, kind: "tag", version: tag.version });
    }
    return refs;
  }
}

function noBranches(): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    "Delta tables have no branches. Tags are the nearest thing.",
    { details: { feature: "branches" } },
  );
}
