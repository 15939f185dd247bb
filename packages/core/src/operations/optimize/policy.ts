import { VarveError } from "#errors";
import type { ExpressionInput } from "../../expression/sql.js";
import type { TableState } from "../../format/table-state.js";
import { checkChoice, checkInteger, checkNames, checkOptions } from "../../runtime/options.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import { resolveStructPath } from "../../schema/column-path.js";
import { isOrderable } from "../../schema/data-types.js";
import { pathToString } from "../../schema/lookup.js";
import { typeToString } from "../../schema/type-text.js";
import type { FieldPath } from "../../schema/types.js";

export interface OptimizeOptions extends LongCallOptions {
  /** Leaves alone the files in which no row can match, such as those of other partitions. */
  where?: ExpressionInput;
  /** In bytes. By default, the table's target file size. */
  targetSize?: number;
  /** By default, a clustered table's own columns. Give `[]` to pack files without clustering. */
  zOrderBy?: readonly string[];
  /** Encodes every file anew, which also sheds deleted rows and dropped columns. */
  rewriteAll?: boolean;
  /** Rewrites a file of whose rows more than this share is deleted. 0.1 by default. */
  maxDeletedShare?: number;
  /** Rewrites a file to which more delete files than this apply. 3 by default. */
  maxDeleteFiles?: number;
  /** Rewrites the files that have deletes, if they are more than this share of all. By default 0.3 on Iceberg, else 1. */
  maxShareWithDeletes?: number;
  /** Packs small files only if this many go together, or fill a file. 2 by default. */
  minFiles?: number;
  /** Only reports what would be rewritten. */
  dryRun?: boolean;
}

/** The options, with the table's defaults filled in. */
export interface Policy {
  readonly targetSize: number;
  readonly zOrderBy: readonly FieldPath[];
  /** The table's sort order, if packing is to put every file in it. */
  readonly sortOrderId: number | undefined;
  /** Delta's protocol lets nobody undo another engine's clustering by default. */
  readonly keepsOtherClustering: boolean;
  readonly minFiles: number;
  readonly maxDeletedShare: number;
  readonly maxDeleteFiles: number;
  readonly maxShareWithDeletes: number;
}

const SHARES = ["maxDeletedShare", "maxShareWithDeletes"] as const;
const MAX_Z_COLUMNS = 10;

export function checkOptimizeOptions(options: OptimizeOptions): void {
  const others = ["where", "targetSize", "zOrderBy", "rewriteAll", "maxDeleteFiles", "dryRun"];
  checkOptions("optimize", options, [...others, ...SHARES, "minFiles", "signal", "onProgress"]);
  checkInteger("targetSize", options.targetSize, 1);
  checkInteger("maxDeleteFiles", options.maxDeleteFiles, 0);
  checkInteger("minFiles", options.minFiles, 1);
  checkNames("zOrderBy", options.zOrderBy);
  checkChoice("dryRun", options.dryRun, [true, false]);
  checkChoice("rewriteAll", options.rewriteAll, [true, false]);
  for (const name of SHARES) {
    const share = options[name] ?? 0;
    if (typeof share === "number" && share >= 0 && share <= 1) continue;
    throw new VarveError("INVALID_ARGUMENT", `${name} must be from 0 to 1, not ${String(share)}.`);
  }
}

export function policyFor(state: TableState, options: OptimizeOptions): Policy {
  const { clusterBy, keyDeletes, sortOrderId } = state.capabilities;
  return {
    targetSize: options.targetSize ?? state.writeLayout().targetFileSize,
    zOrderBy: zOrderPaths(state, options.zOrderBy ?? clusterBy),
    sortOrderId,
    keepsOtherClustering: options.zOrderBy === undefined && !options.rewriteAll,
    minFiles: options.minFiles ?? 2,
    maxDeletedShare: options.maxDeletedShare ?? 0.1,
    maxDeleteFiles: options.maxDeleteFiles ?? 3,
    // Equality deletes do not record how many rows they delete, so `maxDeletedShare` cannot see
    // them.
    maxShareWithDeletes: options.maxShareWithDeletes ?? (keyDeletes ? 0.3 : 1),
  };
}

function zOrderPaths({ definition }: TableState, names: readonly string[]): FieldPath[] {
  if (names.length > MAX_Z_COLUMNS) {
    throw new VarveError(
      "LIMIT_EXCEEDED",
      `Z-order takes at most ${MAX_Z_COLUMNS} columns, and works best on 2 or 3.`,
    );
  }
  const seen = new Set<string>();
  return names.map((name) => {
    const { path, field } = resolveStructPath(definition.schema, name);
    const column = pathToString(path);
    const problem =
      (!isOrderable(field.type) && `${typeToString(field.type)} has no order`) ||
      (seen.has(column) && "it is named twice") ||
      (definition.partitionBy.includes(column) && "the table is partitioned by it already");
    if (problem)
      throw new VarveError("INVALID_ARGUMENT", `Cannot Z-order by ${column}: ${problem}.`);
    seen.add(column);
    return path;
  });
}
