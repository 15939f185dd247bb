/** Keeps a table that is published after each commit to what its Iceberg side can follow. */
import { VarveError } from "#errors";
import { pathToString, walkFields } from "../../schema/lookup.js";
import type { TableConfig } from "./table-config.js";
import { isIcebergWidening, recordedChanges } from "./type-changes.js";

export const PUBLISH_ON_COMMIT = "varve.publish.iceberg";

/** `old` is absent for a new table. An obstacle that was there before blocks no other change. */
export function checkPublishable(config: TableConfig, old: TableConfig | undefined): void {
  if (!isPublished(config)) return;
  const obstacle =
    addedTo(old && isPublished(old) ? unfitColumns(old) : [], unfitColumns(config)) ??
    // The files from before an earlier widening may have been rewritten since.
    addedTo(old ? unfitWidenings(old) : [], unfitWidenings(config));
  if (obstacle === undefined) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `With ${PUBLISH_ON_COMMIT}, the table is published as Iceberg, which would stop at ${obstacle}. Leave that out, or unset the property. Nothing was changed.`,
    { details: { feature: PUBLISH_ON_COMMIT } },
  );
}

function isPublished({ definition }: TableConfig): boolean {
  return definition.properties[PUBLISH_ON_COMMIT]?.toLowerCase() === "true";
}

/** A new obstacle. They are counted too, because a renamed column only looks new. */
function addedTo(before: readonly string[], after: readonly string[]): string | undefined {
  return after.length > before.length ? after.find((each) => !before.includes(each)) : undefined;
}

function unfitColumns({ definition, mapping, settings }: TableConfig): string[] {
  const lacksElementIds = mapping !== "none" && !settings.icebergCompatV2;
  return [...walkFields(definition.schema)].flatMap(({ path, field }) => {
    const { kind } = field.type;
    const column = `the ${kind} column ${pathToString(path)}`;
    if (kind === "variant" || kind === "void") return [`${column}, a type that Iceberg V2 lacks`];
    if (!lacksElementIds || (kind !== "array" && kind !== "map")) return [];
    return [`${column}, which under column mapping needs delta.enableIcebergCompatV2`];
  });
}

function unfitWidenings({ definition }: TableConfig): string[] {
  return [...recordedChanges(definition.schema)]
    .filter(({ from, to }) => !isIcebergWidening(from, to))
    .map(({ text }) => `the widening of ${text}`);
}
