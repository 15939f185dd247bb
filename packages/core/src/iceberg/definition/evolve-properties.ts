import { VarveError } from "#errors";
import { CODEC_NAMES } from "../../format/codec-names.js";
import { walkFields } from "../../schema/lookup.js";
import type { Schema } from "../../schema/types.js";
import type { Update } from "../catalog.js";
import { ENCRYPTION_KEY, encryptionUnsupported } from "../metadata/encryption.js";
import { COLUMN_METRICS, isInternalProperty, userProperties } from "../metadata/properties.js";
import type { TableMetadata } from "../metadata/table-metadata.js";

const WHOLE_NUMBER = { form: /^\d{1,15}$/, words: "a whole number" };
const oneOf = (...choices: string[]) => ({
  form: new RegExp(`^(${choices.join("|")})$`, "i"),
  words: choices.join(" or "),
});

/** The properties that Varve acts on, so that a mistyped value is not taken for the default. */
const RULES = [
  { keys: /^write\.(delete|update|merge)\.mode$/, ...oneOf("copy-on-write", "merge-on-read") },
  { keys: /^write\.metadata\.compression-codec$/, ...oneOf("none", "gzip") },
  {
    keys: /^(gc|commit\.manifest-merge|write\.metadata\.[\w-]+)\.enabled$/,
    ...oneOf("true", "false"),
  },
  {
    keys: /^write\.(delete\.)?parquet\.compression-codec$/,
    ...oneOf(...CODEC_NAMES.keys()),
  },
  {
    keys: /^write\.metadata\.metrics\.(default$|column\.)/,
    form: /^(none|counts|full|truncate\([1-9]\d*\))$/i,
    words: "none, counts, full or truncate(N)",
  },
  {
    keys: /^write\.(delete|update|merge)\.isolation-level$/,
    ...oneOf("serializable", "snapshot"),
  },
  { keys: /^varve\.snapshot-archive\.after-ms$/, ...WHOLE_NUMBER },
  { keys: /^(history\.expire|commit\.manifest)\./, ...WHOLE_NUMBER },
  { keys: /^write\.(target-file-size-bytes|metadata\.previous-versions-max)$/, ...WHOLE_NUMBER },
];

export function propertyUpdates(
  metadata: TableMetadata,
  wanted: Readonly<Record<string, string>>,
): Update[] {
  const current = userProperties(metadata);
  const changed = Object.entries(wanted).filter(([key, value]) => current[key] !== value);
  const removals = Object.keys(current).filter((key) => !Object.hasOwn(wanted, key));
  for (const [key, value] of changed) checkProperty(key, value);
  const updates: Update[] = [];
  if (changed.length > 0) {
    updates.push({ action: "set-properties", updates: Object.fromEntries(changed) });
  }
  if (removals.length > 0) updates.push({ action: "remove-properties", removals });
  return updates;
}

/** Renames or removes the metrics properties of columns that were renamed or dropped. */
export function followColumns(
  properties: Readonly<Record<string, string>>,
  before: Schema,
  after: Schema,
): Record<string, string> {
  const keysById = (schema: Schema) =>
    new Map(
      [...walkFields(schema)].map(({ path, field }) => [field.id, COLUMN_METRICS + path.join(".")]),
    );
  const newKeys = keysById(after);
  const moves = [...keysById(before)].filter(([, key]) => Object.hasOwn(properties, key));
  const followed = { ...properties };
  for (const [, key] of moves) delete followed[key];
  for (const [id, key] of moves) {
    if (newKeys.has(id)) followed[newKeys.get(id)!] ??= properties[key];
  }
  return followed;
}

function checkProperty(key: string, value: string): void {
  if (isInternalProperty(key)) {
    throw new VarveError("INVALID_ARGUMENT", `Varve keeps the property ${key} itself.`);
  }
  if (key === ENCRYPTION_KEY) throw encryptionUnsupported(`The property ${key}`);
  if (key.startsWith("delta.")) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `${key} is a Delta property, and would have no effect on an Iceberg table. Leave it out.`,
    );
  }
  const rule = RULES.find(({ keys }) => keys.test(key));
  if (rule && !rule.form.test(value)) {
    throw new VarveError("INVALID_ARGUMENT", `${key} must be ${rule.words}, not "${value}".`);
  }
}
