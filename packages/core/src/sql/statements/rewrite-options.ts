/** Maps the `options` of `rewrite_data_files` to those of `optimize`. */
import { VarveError } from "#errors";
import type { Literal } from "../../expression/bound.js";
import { textFormatter } from "../../expression/casts/to-text.js";
import { invalid } from "../../expression/errors.js";
import type { Scalar } from "../../columns/column.js";
import type { OptimizeOptions } from "../../operations/optimize/optimize.js";

interface Form {
  readonly pattern: RegExp;
  readonly words: string;
}

const FLAG = { pattern: /^(?:true|false)$/i, words: "true or false" };
const COUNT = { pattern: /^[1-9]\d{0,14}$/, words: "a whole number above 0" };
const SHARE = { pattern: /^(?:0?\.\d+|[01](?:\.0*)?)$/, words: "a number from 0 to 1" };
const ORDER = { pattern: /^(?:none|(?:bytes|files)-(?:asc|desc))$/i, words: "such as bytes-asc" };

/** An option with no effect tunes how Spark schedules the work, which changes no row. */
const OPTIONS = new Map<string, readonly [Form, ((text: string) => OptimizeOptions)?]>([
  ["target-file-size-bytes", [COUNT, (text) => ({ targetSize: Number(text) })]],
  ["rewrite-all", [FLAG, (text) => ({ rewriteAll: text.toLowerCase() === "true" })]],
  ["min-input-files", [COUNT, (text) => ({ minFiles: Number(text) })]],
  [
    "delete-file-threshold",
    [COUNT, (text) => ({ maxDeleteFiles: Number(text) - 1, maxShareWithDeletes: 1 })],
  ],
  ["delete-ratio-threshold", [SHARE, (text) => ({ maxDeletedShare: Number(text) })]],
  ["max-concurrent-file-group-rewrites", [COUNT]],
  ["max-file-group-size-bytes", [COUNT]],
  ["partial-progress.enabled", [FLAG]],
  ["partial-progress.max-commits", [COUNT]],
  ["rewrite-job-order", [ORDER]],
  ["use-starting-sequence-number", [FLAG]],
]);

export function rewriteOptions(options: Literal | undefined): OptimizeOptions {
  if (!options) return {};
  const { type } = options;
  if (type.kind !== "map") throw invalid("Write options as map('name', 'value').");
  const chosen: OptimizeOptions = {};
  for (const [key, value] of options.value as readonly (readonly Scalar[])[]) {
    const name = textFormatter(type.key.type)(key);
    const [form, effect] = OPTIONS.get(name) ?? [];
    if (!form) {
      throw new VarveError(
        "UNSUPPORTED_FEATURE",
        `Varve has no rewrite option ${name}. It has ${[...OPTIONS.keys()].join(", ")}.`,
      );
    }
    const text = value === null ? "null" : textFormatter(type.value.type)(value).trim();
    if (!form.pattern.test(text)) throw invalid(`${name} must be ${form.words}, not ${text}.`);
    Object.assign(chosen, effect?.(text));
  }
  return chosen;
}
