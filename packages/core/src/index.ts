/**
 * Delta Lake and Apache Iceberg tables for Node. Start at {@link Table}.
 *
 * @module varve
 */
export { errorKind, isVarveError, messageOf, throwIfAborted, VarveError } from "#errors";
export type { ErrorCode, ErrorDetails, ErrorKind } from "#errors";
export { LocalStore, MemoryStore } from "#storage";
export type {
  AzureOptions,
  AzureTokenCredential,
  ByteRange,
  GcsOptions,
  HdfsOptions,
  ListOptions,
  ObjectMeta,
  ObjectStore,
  OssOptions,
  PutIfAbsentResult,
  PutOptions,
  RequestOptions,
  S3Credentials,
  S3Options,
  StorageOptions,
  StoredObject,
} from "#storage";

export { expr, type ExpressionInput, type SqlExpression } from "./expression/sql.js";
export type { LongCallOptions, Progress } from "./runtime/progress.js";
export type { OAuthOptions } from "./runtime/http/auth.js";
export { configure, settings, type Settings } from "./runtime/settings.js";
export { parsePath } from "./schema/lookup.js";
export { schemaToString, typeToString } from "./schema/type-text.js";
export type { NewRowOf, RowOf } from "./schema/row-types.js";
export type {
  ArrayType,
  DataType,
  DecimalType,
  Field,
  FixedType,
  Identity,
  MapType,
  Schema,
  SimpleType,
  StructType,
} from "./schema/types.js";

export { Table, type OpenOptions, type TableOf } from "./table/table.js";
export type { FormatCapabilities, FormatName } from "./table/formats.js";
export type { ConvertOptions, ConvertResult } from "./table/convert-folder.js";
export type { CreateOptions, NewTableOptions } from "./table/create-table.js";
export type { DescribeOptions, TableDescription } from "./table/describe.js";
export type { StatedDefinition } from "./table/stated-definition.js";
export type { PointInTime } from "./table/point-in-time.js";
export type { Scan, ScanOptions, ScanReport } from "./table/scan.js";
export type {
  CommitInfo,
  FileInfo,
  FilesOptions,
  HistoryOptions,
  Snapshot,
} from "./table/snapshot.js";

export type { Txn } from "./engine/app-transactions.js";
export type { WriteMetrics } from "./engine/metrics.js";
export type { WriteResult } from "./engine/run-transaction.js";
export type { WriteInput, WriteItem } from "./engine/write-input.js";
export type { Alteration } from "./operations/alter.js";
export type { Assignments } from "./operations/assignments.js";
export type {
  MatchedClause,
  MergeSpec,
  NotMatchedBySourceClause,
  NotMatchedClause,
} from "./operations/merge/spec.js";
export type { OverwriteSpec } from "./operations/overwrite.js";
export type { StagedFiles } from "./operations/staged-files.js";
export type { InputOptions } from "./operations/store-rows.js";
export type { UpdateSpec } from "./operations/update.js";
export type { UpsertSpec } from "./operations/upsert.js";
export type { WriteGroup } from "./table/write-group.js";
export type { CommitOptions, RowChangeOptions } from "./table/write-options.js";
export type {
  BufferedWriter,
  DurableWrite,
  WriterCommit,
  WriterCompaction,
  WriterOptions,
  WriterWriteOptions,
} from "./table/writer/buffered-writer.js";

export type {
  DateOrder,
  DecimalMark,
  FileOptions,
  FileSource,
  InputFormat,
} from "./input/options.js";
export { encodeText, type EncodeOptions, type OutputFormat } from "./output/encode.js";
export { shellWord } from "./output/shell-word.js";
export type { TextBatch, TextColumn } from "./output/text-batch.js";
export { stringifyExactJson } from "./runtime/exact-json.js";
export { fromFiles, type FileInput } from "./table/file-input.js";
export type { FollowOptions, FollowTotals } from "./table/follow.js";

export type { PublishOptions, PublishResult } from "./publish/index.js";
export type { PublishMetrics } from "./publish/next-snapshot.js";
export type { Advice } from "./table/advice.js";
export type { CheckpointResult } from "./table/maintained-table.js";
export type {
  OptimizeMetrics,
  OptimizeOptions,
  OptimizeResult,
} from "./operations/optimize/optimize.js";
export type { SchemaChange } from "./changes/diff/compared-columns.js";
export type { DiffSummary, TableDiff } from "./changes/diff/table-diff.js";
export type { DiffOptions } from "./table/diff-versions.js";
export type { CopyMetrics } from "./operations/copy/copy.js";
export type { CopyOptions, CopyResult, CopyTarget } from "./table/copy-table.js";
export type { EraseOptions, EraseResult } from "./operations/erase/erase.js";
export type { Obstacle } from "./operations/erase/obstacles.js";
export type * from "./operations/maintenance/public.js";

export * from "./catalog/public.js";
export * from "./changes/public.js";
export * from "./lake/public.js";
export * from "./replication/public.js";
