import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import type { TableDiff } from "../changes/diff/table-diff.js";
import { consumerPins, type ConsumersOptions } from "../changes/index.js";
import type { RefKind } from "../format/table-maintenance.js";
import type { EraseOptions, EraseResult } from "../operations/erase/erase.js";
import type {
  FastForwardResult,
  Ref,
  RefOptions,
  RestoreOptions,
  RestoreResult,
  VacuumOptions,
  VacuumResult,
  VerifyOptions,
  VerifyResult,
} from "../operations/maintenance/public.js";
import type { OptimizeOptions, OptimizeResult } from "../operations/optimize/optimize.js";
import { publish, republish, type PublishOptions, type PublishResult } from "../publish/index.js";
import { checkOptions } from "../runtime/options.js";
import type { CopyOptions, CopyResult, CopyTarget } from "./copy-table.js";
import type { DiffOptions } from "./diff-versions.js";
import { requireDelta } from "./formats.js";
import type { OpenTable } from "./open-table.js";
import { splitPointInTime, type PointInTime } from "./point-in-time.js";

export interface CheckpointResult {
  version: number;
  /** False if that version had one already, and in a dry run. */
  created: boolean;
}

const loadMaintenance = () => import("../operations/maintenance/index.js");

/**
 * The maintenance methods of a {@link Table}. Their code loads on first use.
 *
 * @example
 * ```ts
 * await orders.optimize();
 * await orders.vacuum();
 * ```
 */
export abstract class MaintainedTable {
  /** @internal */
  abstract get context(): OpenTable;

  /**
   * Compacts small files, drops deleted rows from files, and clusters. It changes no row, and other
   * writers can go on meanwhile.
   *
   * @example
   * ```ts
   * const { metrics } = await events.optimize();
   * console.log(metrics.filesRemoved, metrics.filesAdded);
   * ```
   */
  async optimize(options: OptimizeOptions = {}): Promise<OptimizeResult> {
    const { optimize } = await import("../operations/optimize/optimize.js");
    return optimize(this.context, options);
  }

  /**
   * Deletes the files and history that are past retention, unless a tag or a consumer still needs
   * them.
   *
   * @example
   * ```ts
   * const { files } = await orders.vacuum({ dryRun: true });
   * ```
   */
  async vacuum(
    options: VacuumOptions & Pick<ConsumersOptions, "positions"> = {},
  ): Promise<VacuumResult> {
    const { context } = this;
    const { positions, ...own } = options;
    const pins = () => consumerPins(context, { positions, signal: own.signal });
    return (await loadMaintenance()).vacuum(context, await context.maintenance(), own, pins);
  }

  /**
   * Removes the rows that match from every file of the table, and checks that they are gone. This
   * also removes the table's history, and cannot be undone.
   *
   * @throws ERASURE_INCOMPLETE, with `details.result`, if something keeps the rows in storage.
   *
   * @example
   * ```ts
   * await users.erase({ where: expr`email = ${"gone@example.org"}` });
   * ```
   */
  async erase(options: EraseOptions & Pick<ConsumersOptions, "positions">): Promise<EraseResult> {
    const { context } = this;
    const { positions, ...own } = options ?? {};
    const { signal } = own;
    const { erase } = await import("../operations/erase/erase.js");
    const table = {
      context,
      maintenance: await context.maintenance(),
      consumerPins: () => consumerPins(context, { positions, signal }),
      async republish() {
        if (context.format.name !== "delta") return;
        await republish(requireDelta(context.format, "publish"), { signal });
      },
    };
    return erase(table, own);
  }

  /**
   * Makes an independent, verified copy of a version, in any store and either format. Called again,
   * it copies only what is new.
   *
   * @throws TABLE_EXISTS if the target holds a table that is no copy of this one.
   *
   * @example
   * ```ts
   * const { metrics } = await orders.copyTo("s3://backups/orders");
   * ```
   */
  async copyTo(target: CopyTarget, options: CopyOptions = {}): Promise<CopyResult> {
    return (await import("./copy-table.js")).copyTable(this.context, target, options);
  }

  /**
   * Compares two versions: the rows that were added, removed and changed, and the columns. It reads
   * only the files that differ, and needs no change feed.
   *
   * @example
   * ```ts
   * const diff = await orders.diff({ from: 3, key: ["id"] });
   * console.log(diff.schemaChanges, await diff.toArray());
   * ```
   */
  async diff(options: DiffOptions): Promise<TableDiff> {
    return (await import("./diff-versions.js")).diffVersions(this.context.format, options);
  }

  /**
   * Writes a Delta checkpoint of the latest version. Commits also write checkpoints at intervals.
   *
   * @example
   * ```ts
   * const { version, created } = await orders.checkpoint();
   * ```
   */
  async checkpoint(options: RequestOptions & { dryRun?: boolean } = {}): Promise<CheckpointResult> {
    checkOptions("checkpoint", options, ["dryRun", "signal"]);
    const { dryRun, signal } = options;
    if (!dryRun) this.context.assertWritable();
    const format = requireDelta(this.context.format, "checkpoint");
    const state = await format.latest({ signal });
    return {
      version: state.version,
      created: !dryRun && (await format.checkpoint(state, { signal })),
    };
  }

  /**
   * Gives a Delta table Iceberg metadata over the same data files, in `_varve/iceberg`, so that
   * Iceberg engines can read it.
   *
   * @example
   * ```ts
   * await orders.publish();
   * ```
   */
  async publish(options: PublishOptions = {}): Promise<PublishResult> {
    if (!options.dryRun) this.context.assertWritable();
    const delta = requireDelta(this.context.format, "publish");
    return publish(delta, await delta.latest({ signal: options.signal }), options);
  }

  /**
   * Makes the table what it was at a version, time or tag. No data is copied.
   *
   * @example
   * ```ts
   * await prices.restore({ ref: "launch" });
   * ```
   */
  async restore(options: PointInTime & RestoreOptions): Promise<RestoreResult> {
    const { selector, rest } = splitPointInTime(options ?? {});
    if (!selector) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "restore needs a version, a time, a ref or a snapshotId.",
      );
    }
    return (await loadMaintenance()).restore(
      this.context,
      await this.context.maintenance(),
      selector,
      rest,
    );
  }

  /**
   * Checks the table's log and files against each other. Damage is part of the result, and is not
   * thrown.
   *
   * @example
   * ```ts
   * console.log(await orders.verify({ deep: true }));
   * ```
   */
  async verify(options: VerifyOptions = {}): Promise<VerifyResult> {
    return (await loadMaintenance()).verify(
      this.context,
      await this.context.maintenance(),
      options,
    );
  }

  /**
   * Lists the tags, and an Iceberg table's branches.
   *
   * @example
   * ```ts
   * for (const { name, kind, version } of await prices.refs()) console.log(name, kind, version);
   * ```
   */
  async refs(options: RequestOptions = {}): Promise<Ref[]> {
    return (await loadMaintenance()).listRefs(await this.context.maintenance(), options);
  }

  /**
   * Names a version, by default the latest, and keeps vacuum from deleting it.
   *
   * @example
   * ```ts
   * await prices.createTag("launch", { version: 0 });
   * ```
   */
  createTag(name: string, options: PointInTime & RefOptions = {}): Promise<Ref> {
    return this.#createRef(name, "tag", options);
  }

  /**
   * Removes a tag, so that vacuum can delete its version.
   *
   * @example
   * ```ts
   * await prices.dropTag("launch");
   * ```
   */
  dropTag(name: string, options: RefOptions = {}): Promise<Ref> {
    return this.#dropRef(name, "tag", options);
  }

  /**
   * Starts a branch of an Iceberg table. To write to it, open the table with `branch`.
   *
   * @example
   * ```ts
   * await prices.createBranch("review");
   * const review = await Table.open(prices.url, { branch: "review" });
   * ```
   */
  createBranch(name: string, options: PointInTime & RefOptions = {}): Promise<Ref> {
    return this.#createRef(name, "branch", options);
  }

  /**
   * Removes a branch of an Iceberg table.
   *
   * @example
   * ```ts
   * await prices.dropBranch("review");
   * ```
   */
  dropBranch(name: string, options: RefOptions = {}): Promise<Ref> {
    return this.#dropRef(name, "branch", options);
  }

  /**
   * Moves `branch` up to the ref `to`, which must descend from it.
   *
   * @example
   * ```ts
   * await prices.fastForward("main", "review");
   * ```
   */
  async fastForward(
    branch: string,
    to: string,
    options: RefOptions = {},
  ): Promise<FastForwardResult> {
    return (await loadMaintenance()).fastForward(
      this.context,
      await this.context.maintenance(),
      { branch, to },
      options,
    );
  }

  async #createRef(name: string, kind: RefKind, options: PointInTime & RefOptions): Promise<Ref> {
    const { selector: at, rest } = splitPointInTime(options);
    return (await loadMaintenance()).createRef(
      this.context,
      await this.context.maintenance(),
      { name, kind, at },
      rest,
    );
  }

  async #dropRef(name: string, kind: RefKind, options: RefOptions): Promise<Ref> {
    return (await loadMaintenance()).dropRef(
      this.context,
      await this.context.maintenance(),
      { name, kind },
      options,
    );
  }
}
