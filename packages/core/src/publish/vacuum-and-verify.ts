/**
 * Vacuum and verify for the published Iceberg table. Its snapshots expire with the Delta versions that they
 * show, before any of their files go. The current one never expires, and so holds its data files.
 */
import type { Folder, RequestOptions } from "#storage";
import { faultOf, type Fault } from "../format/fault.js";
import type { Pin, Retention, VacuumPlan } from "../format/table-maintenance.js";
import { planVacuum } from "../iceberg/maintenance/iceberg-expiry.js";
import { SnapshotFiles } from "../iceberg/maintenance/snapshot-files.js";
import { CONCURRENT_REQUESTS } from "../iceberg/table-files.js";
import { TableShape } from "../iceberg/table-shape.js";
import { mapOrdered } from "../runtime/concurrency.js";
import { deltaVersionOf, PublishedTable } from "./published-table.js";
import { PUBLISHED_FOLDER } from "./published-folder.js";

interface PublishedPlan {
  readonly iceberg: PublishedTable;
  readonly pin: Pin;
  readonly plan: VacuumPlan;
}

const isOwn = (path: string) => path.startsWith(PUBLISHED_FOLDER);

export async function planPublishedVacuum(
  deltaFolder: Folder,
  floor: number,
  { now, retainLogMs }: Retention,
  options?: RequestOptions,
): Promise<PublishedPlan | undefined> {
  const iceberg = new PublishedTable(deltaFolder);
  const current = await iceberg.load(options);
  if (!current || current.moved) return undefined;
  const { snapshots, "table-uuid": uuid } = current.loaded.metadata;
  const old = snapshots.filter((snapshot) => deltaVersionOf(snapshot) < floor);
  const plan = await planVacuum(
    { catalog: iceberg.catalog, files: current.files, uuid },
    new Set(old.map((snapshot) => snapshot["snapshot-id"])),
    { now, retainMs: 0, retainLogMs, minVersions: 1 },
    [],
    options,
  );
  const pin: Pin = { kind: "publish", name: "iceberg", version: current.version, onwards: false };
  return { iceberg, pin, plan };
}

export function joinPlans(delta: VacuumPlan, { iceberg, pin, plan }: PublishedPlan): VacuumPlan {
  const respelled = (paths: ReadonlySet<string>) =>
    [...paths].map((path) => iceberg.deltaPath(path));
  const reached = respelled(plan.needed);
  const held = reached.filter((path) => !isOwn(path) && !delta.needed.has(path));
  const publishedLog = plan.expiredLog.map((file) => ({
    ...file,
    path: PUBLISHED_FOLDER + file.path,
  }));
  return {
    ...delta,
    needed: new Set([...delta.needed, ...reached.filter(isOwn)]),
    holdings: [...delta.holdings, { pin, paths: new Set(held) }],
    released: new Set([...delta.released, ...respelled(plan.released).filter(isOwn)]),
    mayBeOrphan: (path) =>
      isOwn(path) ? plan.mayBeOrphan(path.slice(PUBLISHED_FOLDER.length)) : delta.mayBeOrphan(path),
    expiredLog: [...publishedLog, ...delta.expiredLog],
    async expire(options) {
      const neededAgain = respelled(await plan.expire(options));
      return new Set([...neededAgain, ...(await delta.expire(options))]);
    },
  };
}

/** `live` holds the Delta table's own files, which verify checks anyway. */
export async function* publishedFaults(
  deltaFolder: Folder,
  live: ReadonlySet<string>,
  options: RequestOptions,
): AsyncGenerator<Fault> {
  const iceberg = new PublishedTable(deltaFolder);
  const faults: Fault[] = [];
  let current;
  try {
    current = await iceberg.load(options);
    if (!current?.snapshot) return;
    if (current.moved) {
      const { location } = current.loaded.metadata;
      yield {
        kind: "ref",
        message: `The published Iceberg table still points at ${location}. Publish again.`,
      };
      return;
    }
    const shape = new TableShape(current.loaded.metadata);
    const { paths } = await new SnapshotFiles(current.files).add(
      shape,
      [current.snapshot],
      options,
    );
    const others = [...paths]
      .map((path) => iceberg.deltaPath(path))
      .filter((path) => !live.has(path));
    const check = async (path: string) => ({ path, found: await deltaFolder.head(path, options) });
    for await (const { path, found } of mapOrdered(others, CONCURRENT_REQUESTS, check)) {
      if (!found)
        faults.push({
          kind: "ref",
          path,
          message: `The published Iceberg table needs ${path}, which is missing. Publish again.`,
        });
    }
  } catch (error) {
    faults.push(faultOf("ref", error));
  }
  // A snapshot that has been replaced meanwhile may have been vacuumed.
  if (faults.length === 0 || !current || (await iceberg.load(options))?.version === current.version)
    yield* faults;
}
