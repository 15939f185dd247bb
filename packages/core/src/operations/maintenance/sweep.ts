/**
 * Sorts a table's listing into what stays and what goes. A listing comes in no order, so a file is
 * only a candidate until the end shows that it lies in no nested table and has no other name.
 */
import { realpath } from "node:fs/promises";
import { posix } from "node:path";
import { isTemporaryPath, type Folder, type ObjectMeta } from "#storage";
import { isExpiredTombstoneFile } from "../../engine/tombstones.js";
import { isOutside, SHARED_MARK } from "../../format/outside-files.js";
import { OWN_FOLDER, type Pin, type VacuumPlan } from "../../format/table-maintenance.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";

const REPORTED_EVERY = 1_000;
const HEADS_AT_ONCE = 16;
/** The folder that holds a Delta, Hudi or Iceberg table, from the path of one of its own files. */
const NESTED_TABLE =
  /^(.+?\/)(?:_delta_log\/|\.hoodie\/|metadata\/(?:version-hint\.text|[^/]*\.metadata\.json(?:\.gz)?)$)/s;
/** Hadoop keeps `.NAME.crc` beside a local file. */
const CHECKSUM = /(^|\/)\.([^/]+)\.crc$/;
/** Hidden files, and Iceberg's metadata files, which the plan does not list. */
const UNREMARKABLE = /(?:^|\/)[_.]|^metadata\/(?:version-hint\.text$|.*\.metadata\.json)/;

export interface VacuumedFile {
  readonly path: string;
  readonly size: number;
  readonly reason: "expired" | "orphan" | "temporary" | "log";
}

export interface Sweep {
  readonly files: VacuumedFile[];
  readonly held: { pin: Pin; files: number; bytes: number }[];
  readonly recentOrphans: number;
  /** Those orphans, and the temporary files that are too young to be deleted. */
  readonly recent: readonly ObjectMeta[];
  readonly otherTables: string[];
  readonly otherFiles: string[];
}

/** Files that were modified at or after these times stay. */
export interface AgeLimits {
  readonly orphan: number;
  readonly temporary: number;
}

export async function sweep(
  folder: Folder,
  plan: VacuumPlan,
  limits: AgeLimits,
  { signal, onProgress }: LongCallOptions,
): Promise<Sweep> {
  const held = plan.holdings.map(({ pin }) => ({ pin, files: 0, bytes: 0 }));
  const unseen = new Set(plan.needed);
  for (const { paths } of plan.holdings) for (const path of paths) unseen.add(path);
  const nested = new Set<string>();
  /** The folders in which tables from elsewhere keep files. */
  const shared: string[] = [];
  const candidates: VacuumedFile[] = [];
  const recent: ObjectMeta[] = [];
  const unknown: ObjectMeta[] = [];
  const isKept = (path: string) =>
    plan.needed.has(path) || plan.holdings.some(({ paths }) => paths.has(path));

  function consider(file: ObjectMeta): void {
    const { path, size, lastModified } = file;
    const subject = subjectOf(path);
    if (isKept(subject)) return;
    if (plan.released.has(subject) || isExpiredTombstoneFile(path, limits.temporary)) {
      candidates.push({ path, size, reason: "expired" });
    } else if (isTemporaryPath(path)) {
      if (lastModified < limits.temporary) candidates.push({ path, size, reason: "temporary" });
      else recent.push(file);
    } else if (plan.sharedWith === undefined && plan.mayBeOrphan(subject)) {
      if (lastModified < limits.orphan) candidates.push({ path, size, reason: "orphan" });
      else if (path === subject) recent.push(file);
    } else if (plan.sharedWith === undefined && !UNREMARKABLE.test(path)) unknown.push(file);
  }

  let done = 0;
  for await (const file of folder.list("", { signal })) {
    if (++done % REPORTED_EVERY === 0) onProgress?.({ phase: "listing", unit: "files", done });
    const table = file.path.startsWith(OWN_FOLDER) ? null : NESTED_TABLE.exec(file.path);
    if (table) nested.add(table[1]);
    if (posix.basename(file.path) === SHARED_MARK)
      shared.push(file.path.slice(0, -SHARED_MARK.length));
    if (!unseen.delete(file.path)) consider(file);
    else if (!plan.needed.has(file.path)) {
      plan.holdings.forEach(({ paths }, index) => {
        if (!paths.has(file.path)) return;
        held[index].files++;
        held[index].bytes += file.size;
      });
    }
  }
  onProgress?.({ phase: "listing", unit: "files", done, total: done });

  // Other tables may share a folder outside, so it is never listed, and nothing there is an orphan.
  const outside = [...plan.released].filter((path) => isOutside(path) && plan.ownsOutside?.(path));
  for await (const file of mapOrdered(outside, HEADS_AT_ONCE, (path) =>
    folder.head(path, { signal }),
  )) {
    if (file) consider(file);
  }

  const aliases = await otherNames(folder, unseen);
  const isOurs = (path: string) => !isBelowAny(nested, path) && !aliases.has(looseName(path));
  const others = unknown.filter(({ path }) => isOurs(path));
  const old = others.filter(({ lastModified }) => lastModified < limits.orphan);
  const paths = new Set(old.map(({ path }) => path));
  const named = paths.size > 0 ? await plan.namedByOldCommits?.(paths, { signal }) : undefined;
  for (const { path, size } of old) {
    if (named?.has(path)) candidates.push({ path, size, reason: "expired" });
  }
  const outermost = [...nested].filter((path) => !isBelowAny(nested, path.slice(0, -1)));
  const mayBeGuests = ({ path, reason }: VacuumedFile) =>
    reason === "orphan" && shared.some((each) => path.startsWith(each));
  const marks = shared.map((each) => each + SHARED_MARK).filter(isOurs);
  return {
    files: candidates.filter((file) => isOurs(subjectOf(file.path)) && !mayBeGuests(file)),
    held,
    recentOrphans: recent.filter(({ path }) => isOurs(path) && !isTemporaryPath(path)).length,
    recent: recent.filter(({ path }) => isOurs(path)),
    otherTables: [
      ...(plan.sharedWith === undefined ? [] : [plan.sharedWith]),
      ...outermost,
      ...marks,
    ].sort(),
    otherFiles: others.flatMap(({ path }) => (named?.has(path) ? [] : [path])).sort(),
  };
}

/** The file that a Hadoop checksum belongs to, and is deleted with. Any other path is its own subject. */
export function subjectOf(path: string): string {
  return path.replace(CHECKSUM, "$1$2");
}

function isBelowAny(folders: ReadonlySet<string>, path: string): boolean {
  if (folders.size === 0) return false;
  for (let slash = path.indexOf("/"); slash >= 0; slash = path.indexOf("/", slash + 1)) {
    if (folders.has(path.slice(0, slash + 1))) return true;
  }
  return false;
}

/**
 * A needed file that the listing did not show may be there all the same: behind a link or a mount,
 * or spelled in another case or encoding. So nothing that bears its name is deleted.
 */
async function otherNames(folder: Folder, unseen: ReadonlySet<string>): Promise<Set<string>> {
  const names = new Set<string>();
  for (const path of unseen) {
    names.add(looseName(path));
    const local = folder.localPath(path);
    const target = local && (await realpath(local).catch(() => undefined));
    if (target) names.add(looseName(target));
  }
  return names;
}

/** What is left of a file's name whatever its case, percent-encoding and Unicode form. */
function looseName(path: string): string {
  return posix
    .basename(path.replaceAll("\\", "/"))
    .normalize("NFC")
    .toLowerCase()
    .replace(/%(?:25)*[\da-f]{2}|[^a-z\d]/g, "");
}
