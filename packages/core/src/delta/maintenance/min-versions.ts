import type { TableState } from "../../format/table-state.js";
import { invalidProperty } from "../metadata/properties.js";

const MIN_VERSIONS = "varve.vacuum.minVersions";

export function minVersionsOf({ definition }: TableState): number {
  const text = definition.properties[MIN_VERSIONS] ?? "1";
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw invalidProperty(
    MIN_VERSIONS,
    `must be a whole number from 1, not ${JSON.stringify(text)}.`,
  );
}
