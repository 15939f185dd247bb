import type { RequestOptions } from "#storage";
import { faultOf, type Fault } from "../../format/fault.js";
import { mapOrdered } from "../../runtime/concurrency.js";
import { isLive } from "../manifests/manifest-entry.js";
import { liveFileCount, type ManifestFile } from "../manifests/manifest-list.js";
import { nextRowId, rowIdAfter } from "../metadata/row-lineage.js";
import { sequenceNumberOf } from "../metadata/snapshots.js";
import type { Snapshot } from "../metadata/table-metadata.js";
import { CONCURRENT_REQUESTS, type TableFiles } from "../table-files.js";
import type { TableShape } from "../table-shape.js";

/** Reads every snapshot's manifests. `hasExpired` tells damage from a vacuum that runs alongside. */
export async function* metadataFaults(
  files: TableFiles,
  shape: TableShape,
  head: Snapshot | undefined,
  hasExpired: (snapshot: Snapshot) => Promise<boolean>,
  options?: RequestOptions,
): AsyncGenerator<Fault> {
  const read = new Set<string>();
  async function faultsOf(snapshot: Snapshot): Promise<Fault[]> {
    const faults: Fault[] = [];
    const note = (error: unknown) => void faults.push(faultOf("log", error));
    if (sequenceNumberOf(snapshot) > shape.metadata["last-sequence-number"]) {
      const message = `Snapshot ${snapshot["snapshot-id"]} has a sequence number beyond the table's last.`;
      faults.push({ kind: "log", message });
    }
    if (rowIdAfter(snapshot) > nextRowId(shape.metadata)) {
      const message = `Snapshot ${snapshot["snapshot-id"]} has row ids beyond the table's next-row-id.`;
      faults.push({ kind: "log", message });
    }
    for (const manifest of (await files.manifestsOf(snapshot, options).catch(note)) ?? []) {
      if (read.has(manifest.manifest_path)) continue;
      read.add(manifest.manifest_path);
      const fault = await countFault(files, shape, manifest, options).catch(note);
      if (fault) faults.push(fault);
    }
    return faults.length > 0 && (await hasExpired(snapshot)) ? [] : faults;
  }
  for await (const faults of mapOrdered(shape.metadata.snapshots, CONCURRENT_REQUESTS, faultsOf)) {
    yield* faults;
  }

  const seen = new Set<string>();
  const withVectors = new Set<string>();
  for await (const entries of files.liveEntries(
    await files.manifestsOf(head, options),
    shape,
    options,
  )) {
    for (const { file } of entries) {
      const path = files.paths.resolve(file.blob ? file.referencedDataFile! : file.path);
      const known = file.blob ? withVectors : seen;
      const problem = file.blob ? "has two deletion vectors" : "is live twice";
      if (known.has(path))
        yield { kind: "log", path, message: `${path} ${problem} in the current snapshot.` };
      known.add(path);
    }
  }
}

/** Compares a manifest with the count in its list, because readers skip it if that count is 0. */
async function countFault(
  files: TableFiles,
  shape: TableShape,
  manifest: ManifestFile,
  options?: RequestOptions,
): Promise<Fault | undefined> {
  const live = (await files.entriesOf(manifest, shape, options)).filter(isLive).length;
  const recorded = liveFileCount(manifest) ?? live;
  if (recorded === live) return undefined;
  const path = files.paths.resolve(manifest.manifest_path);
  return {
    kind: "log",
    path,
    message: `${path} holds ${live} live files, but its manifest list records ${recorded}.`,
  };
}
