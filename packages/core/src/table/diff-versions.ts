import { VarveError } from "#errors";
import { TableDiff, type ComparisonOptions } from "../changes/diff/table-diff.js";
import type { TableFormat } from "../format/table-format.js";
import { checkOptions } from "../runtime/options.js";
import { splitPointInTime, type PointInTime } from "./point-in-time.js";

export interface DiffOptions extends ComparisonOptions {
  /** The state to compare with: a version, or a time, tag, branch or snapshot. */
  from: number | PointInTime;
  /** The latest version by default. It may be earlier than `from`. */
  to?: number | PointInTime;
}

const OPTIONS = ["from", "to", "key", "columns", "timestamps", "signal", "onProgress"];

export async function diffVersions(format: TableFormat, options: DiffOptions): Promise<TableDiff> {
  checkOptions("diff", options, OPTIONS);
  const { signal } = options;
  const [from, to] = [selectorOf("from", options.from), selectorOf("to", options.to)];
  if (!from) throw new VarveError("INVALID_ARGUMENT", "diff needs from, such as { from: 3 }.");
  const { folder } = format;
  const before = await format.stateAt(from, { signal });
  const after = await (to ? format.stateAt(to, { signal }) : format.latest({ signal }));
  return new TableDiff({ folder, state: before }, { folder, state: after }, options);
}

function selectorOf(name: string, point: number | PointInTime = {}) {
  const { selector, rest } = splitPointInTime(
    typeof point === "number" ? { version: point } : point,
  );
  checkOptions(name, rest, []);
  return selector;
}
