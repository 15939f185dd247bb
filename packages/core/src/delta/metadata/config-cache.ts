import { LRUCache } from "lru-cache";
import type { Replay } from "../log/replay.js";
import { CLUSTERING } from "./domains.js";
import { configurationOf, TableConfig } from "./table-config.js";

const MOST_KEPT = 8;

/** Gives the same TableConfig for as long as a table's definition stays, however it was loaded. */
export class ConfigCache {
  readonly #byContent = new LRUCache<string, TableConfig>({ max: MOST_KEPT });
  #last: { replay: Pick<Replay, "protocol" | "metadata">; config: TableConfig } | undefined;

  of({ protocol, metadata, domains }: Replay): TableConfig {
    const clustering = domains.get(CLUSTERING);
    const last = this.#last;
    if (
      last?.replay.protocol === protocol &&
      last.replay.metadata === metadata &&
      last.config.clustering?.configuration === clustering?.configuration
    ) {
      return last.config;
    }
    const { minReaderVersion, minWriterVersion, readerFeatures, writerFeatures } = protocol;
    const { id, name, description, schemaString, partitionColumns } = metadata;
    const content = JSON.stringify([
      [minReaderVersion, minWriterVersion, readerFeatures, writerFeatures],
      [id, name, description, schemaString, partitionColumns, configurationOf(metadata)],
      clustering?.configuration,
    ]);
    const config = this.#byContent.get(content) ?? new TableConfig(protocol, metadata, clustering);
    this.#byContent.set(content, config);
    this.#last = { replay: { protocol, metadata }, config };
    return config;
  }
}
