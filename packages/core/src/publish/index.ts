/** The entry points. Iceberg's code loads only for a table that is published. */
import type { DeltaFormat } from "../delta/delta-format.js";
import { invalidProperty } from "../delta/metadata/properties.js";
import type { TableState } from "../format/table-state.js";
import type { PublishOptions, PublishResult } from "./publisher.js";

export type { PublishOptions, PublishResult };

const ON_COMMIT = "varve.publish.iceberg";

/** Brings the published Iceberg table up to `state`, or to a later version. */
export async function publish(
  delta: DeltaFormat,
  state: TableState,
  options: PublishOptions,
): Promise<PublishResult> {
  const { publisherOf } = await import("./publisher.js");
  return publisherOf(delta).publish(state, options);
}

/** Publishes if the table asks for that after each commit. */
export async function publishIfAsked(delta: DeltaFormat, state: TableState): Promise<void> {
  const value = state.definition.properties[ON_COMMIT] ?? "false";
  if (value.toLowerCase() === "true") await publish(delta, state, {});
  else if (value.toLowerCase() !== "false") {
    throw invalidProperty(ON_COMMIT, `must be true or false, not ${JSON.stringify(value)}.`);
  }
}
