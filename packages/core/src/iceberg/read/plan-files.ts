import type { RequestOptions } from "#storage";
import { conditionFilter } from "../../expression/pruning.js";
import type { StatisticsFilter } from "../../expression/statistics.js";
import { requireFileFormat } from "../../format/file-formats.js";
import type { FilePlan } from "../../format/table-state.js";
import type { ContentFile } from "../manifests/manifest-entry.js";
import {
  DATA_MANIFEST,
  DELETE_MANIFEST,
  liveFileCount,
  type ManifestFile,
} from "../manifests/manifest-list.js";
import { summaryBounds } from "../manifests/metrics.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { projectCondition } from "../partitioning/projection.js";
import type { TableFiles } from "../table-files.js";
import type { TableShape } from "../table-shape.js";
import { DeleteIndex } from "./delete-index.js";
import { IcebergFile, statisticsOf } from "./iceberg-file.js";

export interface IcebergPlan extends FilePlan {
  readonly files: readonly IcebergFile[];
}

/** Prunes by manifest summaries, then by partition values, then by column bounds. Oldest files first, from V2 on. */
export async function planFiles(
  store: TableFiles,
  shape: TableShape,
  snapshot: Snapshot | undefined,
  filter?: StatisticsFilter,
  options?: RequestOptions,
): Promise<IcebergPlan> {
  const partitions = filter && new PartitionFilter(filter, shape);
  let skippedByPartition = 0;
  let skippedByStatistics = 0;
  const manifests = (await store.manifestsOf(snapshot, options)).toReversed().filter((manifest) => {
    if (partitions?.admitsManifest(manifest) !== false) return true;
    if (manifest.content === DATA_MANIFEST) skippedByPartition += liveFileCount(manifest) ?? 0;
    return false;
  });
  const deletes = await store.allLiveEntries(manifests, DELETE_MANIFEST, shape, options);
  const context = {
    paths: store.paths,
    shape,
    deletes: new DeleteIndex(shape, deletes),
  };
  const data = manifests.filter((manifest) => manifest.content === DATA_MANIFEST);
  const files: IcebergFile[] = [];
  for await (const entries of store.liveEntries(data, shape, options)) {
    for (const entry of entries) {
      if (partitions?.admitsFile(entry.file) === false) skippedByPartition++;
      else if (filter?.mightMatch(statisticsOf(entry.file, shape)) === false) skippedByStatistics++;
      else {
        requireFileFormat(entry.file);
        files.push(new IcebergFile(entry, context));
      }
    }
  }
  files.sort((a, b) => a.entry.sequenceNumber - b.entry.sequenceNumber);
  return { files, skippedByPartition, skippedByStatistics };
}

/** A filter, projected onto each partition spec as it is met. */
class PartitionFilter {
  readonly #filter: StatisticsFilter;
  readonly #shape: TableShape;
  readonly #bySpec = new Map<number, StatisticsFilter>();

  constructor(filter: StatisticsFilter, shape: TableShape) {
    this.#filter = filter;
    this.#shape = shape;
  }

  admitsManifest({ partition_spec_id: specId, partitions }: ManifestFile): boolean {
    const { fields } = this.#shape.spec(specId);
    if (partitions?.length !== fields.length) return true;
    return this.#projected(specId).mightMatch({
      bounds: ([index]) => summaryBounds(partitions[Number(index)], fields[Number(index)].type),
    });
  }

  admitsFile({ specId, partition }: ContentFile): boolean {
    return this.#projected(specId).mightMatch({
      bounds: ([index]) => ({ constant: partition[Number(index)] }),
    });
  }

  #projected(specId: number): StatisticsFilter {
    let projected = this.#bySpec.get(specId);
    if (!projected) {
      const condition = projectCondition(this.#filter.condition, this.#shape.spec(specId));
      this.#bySpec.set(specId, (projected = conditionFilter(condition)));
    }
    return projected;
  }
}
