/**
 * A table's metadata as tables, such as `t.snapshots`. Their columns are named as in Iceberg's Spark
 * connector. In a table without snapshot ids, the version stands for the id.
 */
import { VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { inferFields } from "../../columns/infer.js";
import type { DataFile, Partition } from "../../format/data-file.js";
import type { SnapshotLog } from "../../format/table-inspector.js";
import { sumOf } from "../../runtime/sum-of.js";
import { voidAsString } from "../../schema/common-fields.js";
import { field, structType } from "../../schema/data-types.js";
import { parseSchema } from "../../schema/type-text.js";
import type { Schema } from "../../schema/types.js";
import type { Snapshot } from "../../table/snapshot.js";
import { Table } from "../../table/table.js";
import { rowsOf, type Rows } from "../result.js";

type MetadataTable = (snapshot: Snapshot<unknown>, options: RequestOptions) => Promise<Rows>;

const inspectorOf = ({ context, state }: Snapshot<unknown>) => context.format.inspector?.(state);

async function snapshotLog(
  snapshot: Snapshot<unknown>,
  options: RequestOptions,
): Promise<SnapshotLog> {
  const inspector = inspectorOf(snapshot);
  if (inspector) return inspector.snapshotLog(options);
  const commits = (await snapshot.history(options)).reverse();
  const all = commits.map(({ version, timestamp, operation, metrics }) => ({
    snapshotId: BigInt(version),
    parentId: version > 0 ? BigInt(version - 1) : undefined,
    timestamp: timestamp.getTime(),
    summary: Object.fromEntries(Object.entries(metrics).map(([key, n]) => [key, String(n)])),
    version,
    operation,
  }));
  return { snapshots: all, madeCurrent: all };
}

const snapshots: MetadataTable = async (snapshot, options) =>
  rowsOf(
    "committed_at timestamp, snapshot_id long, parent_id long, operation string, " +
      "manifest_list string, summary map<string,string>, version long",
    (await snapshotLog(snapshot, options)).snapshots.map((each) => ({
      committed_at: new Date(each.timestamp),
      snapshot_id: each.snapshotId,
      parent_id: each.parentId,
      operation: each.operation,
      manifest_list: each.manifestList,
      summary: each.summary,
      version: each.version,
    })),
  );

const history: MetadataTable = async (snapshot, options) => {
  const log = await snapshotLog(snapshot, options);
  const byId = new Map(log.snapshots.map((each) => [each.snapshotId, each]));
  // A set that grows while it is walked stops at a cycle, which damaged metadata can hold.
  const ancestors = new Set<bigint | undefined>([snapshot.snapshotId ?? BigInt(snapshot.version)]);
  for (const id of ancestors) if (id !== undefined) ancestors.add(byId.get(id)?.parentId);
  return rowsOf(
    "made_current_at timestamp, snapshot_id long, parent_id long, is_current_ancestor boolean, " +
      "version long, operation string",
    log.madeCurrent.map(({ snapshotId, timestamp }) => ({
      made_current_at: new Date(timestamp),
      snapshot_id: snapshotId,
      parent_id: byId.get(snapshotId)?.parentId,
      is_current_ancestor: ancestors.has(snapshotId),
      version: byId.get(snapshotId)?.version,
      operation: byId.get(snapshotId)?.operation,
    })),
  );
};

/** Puts the struct `partition` before the other columns, unless the table has no partitions. */
function partitionedRows(
  { schema, partitionBy }: Snapshot<unknown>,
  columns: string,
  records: readonly (Record<string, unknown> & { partition: Partition })[],
): Rows {
  const described = records.map(({ partition }) => partition.describe());
  const identities = schema.filter(({ name }) => partitionBy.includes(name));
  const found: Schema = records.length > 0 ? voidAsString(inferFields(described)) : identities;
  const fields = found.map(({ name, type }) =>
    field(name, schema.find((column) => column.name === name)?.type ?? type),
  );
  const isPartitioned = fields.length > 0;
  return rowsOf(
    [...(isPartitioned ? [field("partition", structType(fields))] : []), ...parseSchema(columns)],
    records.map((record, at) => {
      const row: Record<string, unknown> = { ...record, partition: described[at] };
      if (!isPartitioned) delete row.partition;
      return row;
    }),
  );
}

const filesWith =
  (...contents: ("data" | "deletes")[]): MetadataTable =>
  async (snapshot, options) => {
    const { files } = await snapshot.state.planFiles(undefined, options);
    const data = contents.includes("data") ? files : [];
    const deletes = contents.includes("deletes") && inspectorOf(snapshot)?.deleteFiles(files);
    return partitionedRows(
      snapshot,
      "content int, file_path string, file_format string, record_count long, " +
        "file_size_in_bytes long, deleted_record_count long",
      [...data, ...(deletes || [])].map((file) => ({
        partition: file.partition,
        content: "content" in file ? file.content : 0,
        file_path: snapshot.context.format.folder.urlOf(file.path),
        file_format: file.format.toUpperCase(),
        record_count: file.rowCount,
        file_size_in_bytes: file.size,
        deleted_record_count: "content" in file ? undefined : file.deletedRowCount,
      })),
    );
  };

const partitions: MetadataTable = async (snapshot, options) => {
  const groups = new Map<string, DataFile[]>();
  for (const file of (await snapshot.state.planFiles(undefined, options)).files) {
    const { key } = file.partition;
    if (!groups.get(key)?.push(file)) groups.set(key, [file]);
  }
  const total = (files: DataFile[], count: "rowCount" | "deletedRowCount") =>
    files.every((file) => file[count] !== undefined) ? sumOf(files, (file) => file[count]!) : null;
  return partitionedRows(
    snapshot,
    "record_count long, file_count int, total_data_file_size_in_bytes long, deleted_record_count long",
    [...groups.values()].map((files) => ({
      partition: files[0].partition,
      record_count: total(files, "rowCount"),
      file_count: files.length,
      total_data_file_size_in_bytes: sumOf(files, ({ size }) => size),
      deleted_record_count: total(files, "deletedRowCount"),
    })),
  );
};

const refs: MetadataTable = async ({ context }, options) =>
  rowsOf(
    "name string, type string, snapshot_id long, version long",
    (await new Table(context).refs(options)).map(({ name, kind, snapshotId, version }) => ({
      name,
      type: kind.toUpperCase(),
      snapshot_id: snapshotId ?? version,
      version,
    })),
  );

const manifests: MetadataTable = async (snapshot, options) => {
  const inspector = inspectorOf(snapshot);
  if (!inspector)
    throw new VarveError("UNSUPPORTED_FEATURE", "Only an Iceberg table has manifests.");
  return rowsOf(
    "content int, path string, length long, partition_spec_id int, added_snapshot_id long, " +
      "added_data_files_count int, existing_data_files_count int, deleted_data_files_count int, " +
      "added_delete_files_count int, existing_delete_files_count int, deleted_delete_files_count int",
    (await inspector.manifests(options)).map((manifest) => {
      const [listed, other] = manifest.content === 0 ? ["data", "delete"] : ["delete", "data"];
      const { addedFiles: added, existingFiles: existing, deletedFiles: deleted } = manifest;
      const counts = Object.entries({ added, existing, deleted }).flatMap(([status, count]) => [
        [`${status}_${listed}_files_count`, count] as const,
        [`${status}_${other}_files_count`, 0] as const,
      ]);
      return {
        content: manifest.content,
        path: manifest.path,
        length: manifest.size,
        partition_spec_id: manifest.specId,
        added_snapshot_id: manifest.addedSnapshotId,
        ...Object.fromEntries(counts),
      };
    }),
  );
};

export const METADATA_TABLES: ReadonlyMap<string, MetadataTable> = new Map(
  Object.entries({
    ...{ snapshots, history, partitions, refs, manifests },
    files: filesWith("data", "deletes"),
    data_files: filesWith("data"),
    delete_files: filesWith("deletes"),
  }),
);
