/** The names that table writers give their files. A file with any other name is somebody's own. */
const UUID = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
const EXTENSION = String.raw`\.(?:parquet|orc|avro|puffin|stats)`;
/** Our Z-order and our copy put one of these before a file's name. */
const PREFIX = String.raw`z[\da-f]{8}-[\da-f]{8}-|c[\da-f]{24}-`;

const NAMES = [
  // Varve, Spark, Flink, delta-rs and PyIceberg: a kind, task numbers or a snapshot id, and a UUID.
  String.raw`(?:${PREFIX})?(?:(?:part|cdc|snap|partition-stats)-)?(?:-?\d+-)*${UUID}[\w.-]*${EXTENSION}`,
  // Trino: a query id and a UUID, on Delta without an extension.
  String.raw`\d{8}_\d{6}_\d{5}_\w{5}[-_]${UUID}(?:${EXTENSION})?`,
  String.raw`deletion_vector_${UUID}\.bin`,
];
const WRITERS_NAME = new RegExp(`(?:^|/)(?:${NAMES.join("|")})$`);

export function hasWritersName(path: string): boolean {
  return WRITERS_NAME.test(path);
}
