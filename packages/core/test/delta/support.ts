import { MemoryStore, Table } from "varve";
import { memoryTable, rowsOf } from "../support/tables.js";

export const logPath = (version, ending = "json") =>
  `table/_delta_log/${String(version).padStart(20, "0")}.${ending}`;
export const checkpointPath = (version) => logPath(version, "checkpoint.parquet");
export const HINT_PATH = "table/_delta_log/_last_checkpoint";

export const range = (length, first = 0) => Array.from({ length }, (_, index) => first + index);
export const idsOf = async (table, options = {}) =>
  (await rowsOf(table, options)).map(({ id }) => id);

export async function textAt(storage, path) {
  return Buffer.from((await storage.get(path)).bytes).toString();
}

export const putText = (storage, path, text) => storage.put(path, Buffer.from(text));

export const jsonLines = (actions) => actions.map((action) => JSON.stringify(action)).join("\n");

/** Stores a commit as another engine would, and so without our checksum. */
export const putCommit = (storage, version, actions) =>
  putText(storage, logPath(version), jsonLines(actions).replace(/,"varveChecksum":"\w+"/, ""));

/** The lines of a commit, or the bodies of its actions of one kind. */
export async function actionsOf(storage, version, kind = "") {
  const lines = (await textAt(storage, logPath(version))).trim().split("\n");
  const actions = lines.map((line) => JSON.parse(line));
  return kind ? actions.flatMap((action) => action[kind] ?? []) : actions;
}

/** Rewrites the actions of one kind in a commit, as another engine might have written them. */
export async function editActions(storage, version, kind, edit) {
  const actions = await actionsOf(storage, version);
  const edited = actions.map((action) => (action[kind] ? { [kind]: edit(action[kind]) } : action));
  await putCommit(storage, version, edited);
}

export async function pathsIn(storage, prefix = "table/") {
  const paths = [];
  for await (const { path } of storage.list(prefix)) paths.push(path);
  return paths.sort();
}

export async function checkpointsIn(storage) {
  const paths = await pathsIn(storage, "table/_delta_log/");
  return paths.filter((path) => path.includes(".checkpoint.")).map((path) => +/\d{20}/.exec(path));
}

/** A table whose version N, up to `latest`, holds the ids 1 to N, each in a file of its own. */
export async function countingTable(latest, properties = {}, storage = new MemoryStore()) {
  const table = await memoryTable(
    { schema: "id int", properties, onWarning: () => undefined },
    storage,
  );
  for (const id of range(latest, 1)) await table.append([{ id }]);
  return table;
}

export const column = (name, type, metadata = {}) => ({ name, type, nullable: true, metadata });

/** The first commit of a table that another engine made. */
export async function foreignTable({
  protocol = { minReaderVersion: 1, minWriterVersion: 2 },
  fields = [column("id", "integer")],
  actions = [],
  ...metadata
} = {}) {
  const storage = new MemoryStore();
  const metaData = {
    id: "foreign",
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify({ type: "struct", fields }),
    partitionColumns: [],
    configuration: {},
    ...metadata,
  };
  await putCommit(storage, 0, [{ protocol }, { metaData }, ...actions]);
  return { storage, metaData, open: () => Table.open("memory:///table", { storage }) };
}

export const withFeatures = (writerFeatures, readerFeatures = undefined) => ({
  minReaderVersion: readerFeatures ? 3 : 1,
  minWriterVersion: 7,
  readerFeatures,
  writerFeatures,
});
