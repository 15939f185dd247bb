/** The entry points. Iceberg's code loads only for a table that is published. */
import type { DeltaFormat } from "../delta/delta-format.js";
import { invalidProperty } from "../delta/metadata/properties.js";
import { PUBLISH_ON_COMMIT } from "../delta/metadata/publishing-rules.js";
import type { TableState } from "../format/table-state.js";
import { PUBLISHED_FOLDER } from "./published-folder.js";
import type { PublishOptions, PublishResult } from "./publisher.js";

export type { PublishOptions, PublishResult };

/** Brings the published Iceberg table up to `state`, or to a later version. */
export async function publish(
  delta: DeltaFormat,
  state: TableState,
  options: PublishOptions,
): Promise<PublishResult> {
  const { publisherOf } = await import("./publisher.js");
  return publisherOf(delta).publish(state, options);
}

/** Publishes the latest version, if the table was published before. */
export async function republish(delta: DeltaFormat, options: PublishOptions): Promise<void> {
  const { isIcebergTable } = await import("../iceberg/metadata/metadata-files.js");
  const request = { signal: options.signal };
  if (!(await isIcebergTable(delta.folder.child(PUBLISHED_FOLDER), request))) return;
  await publish(delta, await delta.latest(request), options);
}

/** Publishes if the table asks for that after each commit. */
export async function publishIfAsked(delta: DeltaFormat, state: TableState): Promise<void> {
  const value = state.definition.properties[PUBLISH_ON_COMMIT] ?? "false";
  if (value.toLowerCase() === "true") await publish(delta, state, {});
  else if (value.toLowerCase() !== "false") {
    throw invalidProperty(
      PUBLISH_ON_COMMIT,
      `must be true or false, not ${JSON.stringify(value)}.`,
    );
  }
}
