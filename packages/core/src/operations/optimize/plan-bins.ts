/**
 * Chooses the files that optimize rewrites, and groups them into bins within each partition.
 *
 * Packing takes the files that are small or have too many deletes, and fills bins up to the target
 * size. In a sorted table it also takes the files that are not in its order, and makes larger bins, which
 * are cut into files whose ranges do not overlap. A Z-order takes every file, unless the partition is clustered already. The files that one
 * Z-order made together are a cube, as in Delta's Z-cubes. Their names record the cube and its
 * settings, so a later run can see that there is nothing to do, in either format and even after the
 * log has expired.
 */
import { createHash, randomBytes } from "node:crypto";
import type { DataFile } from "../../format/data-file.js";
import { sumOf } from "../../runtime/sum-of.js";
import type { Policy } from "./policy.js";

/** Files of one partition that are rewritten together. */
export type Bin = readonly DataFile[];

const SMALL_SHARE_OF_TARGET = 0.75;
/** Bounds the spill space of one Z-order. A cube of half this is left alone when new files arrive. */
const MAX_CUBE_BYTES = 32 * 2 ** 30;

/** Bounds the spill space of one sort. */
const MAX_SORTED_BYTES = 2 * 2 ** 30;

export const sizeOf = (files: Bin): number => sumOf(files, ({ size }) => size);

/**
 * `overrule` can say that a file is due for a rewrite, or is not, whatever its deletes.
 * `maxFilesPerBin` limits packing only.
 */
export function planBins(
  all: readonly DataFile[],
  policy: Policy,
  overrule: (file: DataFile) => boolean | undefined = () => undefined,
  maxFilesPerBin = Infinity,
): Bin[] {
  const files = all.filter((file) => !(policy.keepsOtherClustering && file.clusteredElsewhere));
  const withDeletes = sumOf(files, (file) => Number(file.deleteFileCount > 0));
  const maxDeleteFiles =
    withDeletes > policy.maxShareWithDeletes * files.length ? 0 : policy.maxDeleteFiles;
  const isDue = (file: DataFile) =>
    overrule(file) ??
    (file.deleteFileCount > maxDeleteFiles ||
      (file.deletedRowCount ?? 0) > policy.maxDeletedShare * (file.rowCount ?? Infinity));
  return groupsOf(files, ({ partition }) => partition.key).flatMap((group) =>
    policy.zOrderBy.length > 0
      ? planCubes(group, policy, isDue)
      : planPacking(group, policy, isDue, maxFilesPerBin),
  );
}

function planPacking(
  files: Bin,
  { targetSize, sortOrderId, minFiles }: Policy,
  hasDeletesDue: (file: DataFile) => boolean,
  maxFiles: number,
): Bin[] {
  const sorts = sortOrderId !== undefined;
  const isDue = (file: DataFile) =>
    hasDeletesDue(file) || (sorts && file.sortOrderId !== sortOrderId);
  const capacity = sorts ? Math.max(targetSize, MAX_SORTED_BYTES) : targetSize;
  const candidates = files.filter(
    (file) => file.size < SMALL_SHARE_OF_TARGET * targetSize || isDue(file),
  );
  const isEnough = (bin: Bin) =>
    bin.length >= Math.min(minFiles, maxFiles) || sizeOf(bin) >= SMALL_SHARE_OF_TARGET * targetSize;
  return firstFit(candidates, capacity, maxFiles).filter(
    (bin) => (bin.length > 1 && isEnough(bin)) || bin.some(isDue),
  );
}

function planCubes(files: Bin, policy: Policy, isDue: (file: DataFile) => boolean): Bin[] {
  const cubeOf = cubeReader(policy);
  const isClustered = (bin: Bin) => {
    const cube = cubeOf(bin[0].path);
    return cube !== undefined && bin.every((file) => cubeOf(file.path) === cube && !isDue(file));
  };
  const open = groupsOf(files, ({ path }) => cubeOf(path)).filter(
    (cube) => !isClustered(cube) || sizeOf(cube) < MAX_CUBE_BYTES / 2,
  );
  return firstFit(open.flat(), MAX_CUBE_BYTES).filter((bin) => !isClustered(bin));
}

/** Keeps files near their neighbours in the log, which tend to hold neighbouring values. */
function firstFit(files: Bin, capacity: number, maxFiles = Infinity): Bin[] {
  const bins: { files: DataFile[]; size: number }[] = [];
  for (const file of files) {
    let bin = bins.find(
      (open) => open.size + file.size <= capacity && open.files.length < maxFiles,
    );
    if (!bin) bins.push((bin = { files: [], size: 0 }));
    bin.files.push(file);
    bin.size += file.size;
  }
  return bins.map((bin) => bin.files);
}

function groupsOf(files: Bin, keyOf: (file: DataFile) => string | undefined): Bin[] {
  const groups = new Map<string | undefined, DataFile[]>();
  for (const file of files) {
    const key = keyOf(file);
    const group = groups.get(key);
    if (group) group.push(file);
    else groups.set(key, [file]);
  }
  return [...groups.values()];
}

const CUBE_NAME = /(?:^|\/)(z[0-9a-f]{8}-[0-9a-f]{8})-[^/]*$/;

function prefixFor({ zOrderBy, targetSize }: Policy): string {
  return `z${createHash("sha256")
    .update(JSON.stringify([zOrderBy, targetSize]))
    .digest("hex")
    .slice(0, 8)}`;
}

/** Gives a function that puts a new file's path into one new cube. */
export function newCube(policy: Policy): (path: string) => string {
  const cube = `${prefixFor(policy)}-${randomBytes(4).toString("hex")}`;
  return (path) => path.replace(/[^/]*$/, (name) => `${cube}-${name}`);
}

/** Gives a function that tells a file's cube, if it was made under the same policy. */
function cubeReader(policy: Policy): (path: string) => string | undefined {
  const prefix = prefixFor(policy);
  return (path) => {
    const cube = CUBE_NAME.exec(path)?.[1];
    return cube?.startsWith(prefix) ? cube : undefined;
  };
}
