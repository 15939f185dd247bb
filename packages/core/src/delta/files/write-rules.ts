/** The tables whose files Varve cannot change, although it can read them and alter their metadata. */
import { VarveError } from "#errors";
import { childFields } from "../../schema/data-types.js";
import { pathToString, walkFields } from "../../schema/lookup.js";
import type { Field } from "../../schema/types.js";
import { PROPERTIES } from "../metadata/properties.js";
import type { TableConfig } from "../metadata/table-config.js";

/** Spark updates only the manifests of partitions that it writes, so ours would stay wrong. */
export function refuseSymlinkManifests({ settings }: TableConfig): void {
  if (!settings.symlinkManifests) return;
  const { key } = PROPERTIES.symlinkManifests;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `The table has ${key}, and Varve does not write those manifests, so the engines that read them would miss this change. Nothing was committed. Have them read the Delta log, and then unset the property.`,
    { details: { feature: "symlinkFormatManifest", property: key } },
  );
}

const UNIFORM = "delta.universalFormat.enabledFormats";

/** UniForm's metadata is outside the protocol, and only the engine that commits brings it up to date. */
export function refuseUniForm({ definition }: TableConfig): void {
  const formats = definition.properties[UNIFORM]?.trim();
  if (!formats) return;
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `The table has UniForm on (${UNIFORM}=${formats}), and Varve does not write that metadata, so the engines that read it would miss this change. Nothing was committed. Have them read the Delta log, or the Iceberg table that varve.publish.iceberg keeps current, and then unset the property.`,
    { details: { feature: "UniForm", property: UNIFORM } },
  );
}

const isVoid = ({ type }: Field) => type.kind === "void";

/** Files leave void columns out, which is impossible where that would lose a row's shape. */
export function refuseUnstorableVoids({ definition, storedFields }: TableConfig): void {
  if (storedFields.length === 0) throw unstorable("The table's data columns are all void");
  for (const { path, field } of walkFields(definition.schema)) {
    const { kind } = field.type;
    const children = childFields(field.type);
    if (kind === "struct" && children.length > 0 && children.every(isVoid)) {
      throw unstorable(`The fields of ${pathToString(path)} are all void`);
    }
    if (kind !== "array" && kind !== "map") continue;
    if ([...walkFields(children)].some((inner) => isVoid(inner.field))) {
      throw unstorable(`The ${kind} ${pathToString(path)} has void in it`);
    }
  }
}

function unstorable(problem: string): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `${problem}, which a Delta table's files cannot store. Nothing was written. First change void to another type.`,
    { details: { feature: "void" } },
  );
}
