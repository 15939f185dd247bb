/** Erases a person, and then searches all that is left. */
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { gunzipSync, inflateRawSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import avro from "avsc";
import { catalogFromUrl, expr, LocalStore } from "varve";
import { batchToRows } from "../../src/columns/to-rows.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { diskTable, failureOf, rowsOf, temporaryFolder } from "../support/tables.js";
import { drain, filesOnDisk, plant, VECTORS, WRITERS_NAME } from "./support.js";

/** It sorts last, so that it is a maximum in the statistics, and needs no escaping in a path. */
const PERSON = "zz-forget-me";
const SCHEMA = "id int, person string, note string";
const FEED = { "delta.enableChangeDataFeed": "true", "delta.checkpointInterval": "2" };
const ZSTD = { "delta.parquet.compression.codec": "zstd" };
const SYNC_BYTES = 16;

function avroBlocks(bytes) {
  const long = avro.Type.forSchema("long");
  const blocks = [];
  for (let at = bytes.indexOf(bytes.subarray(-SYNC_BYTES)) + SYNC_BYTES; at < bytes.length;) {
    const { value: size, offset } = long.decode(bytes, long.decode(bytes, at).offset);
    blocks.push(inflateRawSync(bytes.subarray(offset, offset + size)));
    at = offset + size + SYNC_BYTES;
  }
  return Buffer.concat(blocks).toString();
}

async function parquetRows(folder, path) {
  const file = await openParquet(new LocalStore(folder), path);
  let text = "";
  for await (const batch of file.batches(file.fields, { matchBy: "name" })) {
    text += inspect(batchToRows(batch, {}), {
      depth: null,
      maxArrayLength: null,
      maxStringLength: null,
    });
  }
  return text;
}

/** The files that hold the person in their name, their bytes or their decoded contents. */
async function traces({ path: folder }) {
  const found = readdirSync(folder, { recursive: true }).filter((path) => path.includes(PERSON));
  for (const path of filesOnDisk(folder)) {
    const bytes = readFileSync(join(folder, path));
    const texts = [bytes.toString("latin1")];
    if (path.endsWith(".gz")) texts.push(gunzipSync(bytes).toString());
    if (path.endsWith(".avro")) texts.push(avroBlocks(bytes));
    if (path.endsWith(".parquet")) texts.push(await parquetRows(folder, path));
    // A published maximum is the value with its last letter raised.
    if (texts.some((text) => text.includes(PERSON.slice(0, -1)))) found.push(path);
  }
  return found;
}

async function tableWithHistory(options, upsert = {}) {
  return withHistory(await diskTable({ schema: SCHEMA, ...options }), upsert);
}

async function withHistory(table, upsert) {
  const others = (first) =>
    Array.from({ length: 30 }, (_, at) => ({ id: first + at, person: `p${at % 2}`, note: "" }));
  await table.append([...others(0), { id: 100, person: PERSON, note: "first" }]);
  await table.append([...others(30), { id: 101, person: PERSON, note: "second" }]);
  await table.upsert([{ id: 100, person: PERSON, note: "third" }], {
    on: ["id", "person"],
    ...upsert,
  });
  await table.update({ set: { note: "seen" }, where: "id in (1, 101)" });
  await table.delete({ where: "id = 2" });
  return table;
}

const where = expr`person = ${PERSON}`;

async function expectErased(table, result, rows = 59) {
  expect(result).toMatchObject({ erased: true, obstacles: [] });
  expect(await traces(table)).toEqual([]);
  expect(await rowsOf(await table.reopen())).toHaveLength(rows);
  expect((await table.verify()).faults).toEqual([]);
}

async function obstaclesOf(erasing) {
  const { code, details } = await failureOf(erasing);
  expect(code).toBe("ERASURE_INCOMPLETE");
  return details.result.obstacles.map(({ kind, name }) => `${kind} ${name}`).sort();
}

const IN_DELTA = [/^part-/, /^_change_data/, /^_delta_log.*json$/, /checkpoint\.parquet$/];
const IN_ICEBERG = [/^data\//, /\.avro$/];
const ICEBERG = { format: "iceberg" };

describe.each([
  ["Delta", { properties: { ...FEED, ...ZSTD } }, IN_DELTA],
  ["Delta with deletion vectors", { properties: { ...FEED, ...VECTORS } }, IN_DELTA],
  [
    "a published Delta table",
    { properties: { ...VECTORS, "varve.publish.iceberg": "true" } },
    [/^_varve.*avro$/],
  ],
  ["Iceberg V1", { ...ICEBERG, formatVersion: 1 }, IN_ICEBERG],
  ["Iceberg V2", ICEBERG, IN_ICEBERG],
  ["Iceberg V3", { ...ICEBERG, formatVersion: 3 }, IN_ICEBERG],
])("on %s", (_, options, places) => {
  test("a dry run changes nothing, and an erasure leaves no trace, not of its predicate either", async () => {
    const table = await tableWithHistory(options);
    const [files, before] = [filesOnDisk(table.path), await traces(table)];
    expect(before).toEqual(
      expect.arrayContaining(places.map((each) => expect.stringMatching(each))),
    );
    const preview = await table.erase({ where, dryRun: true });
    expect(preview).toMatchObject({ erased: false, rowsDeleted: 2, obstacles: [] });
    expect(preview.filesWithRows).toEqual(
      before.filter((path) => /^(?!_delta_log).*parquet$/.test(path)),
    );
    expect(filesOnDisk(table.path)).toEqual(files);
    await expectErased(table, await table.erase({ where: `person = '${PERSON}'` }));
  });

  test("nor where the person is a partition value, whatever an earlier writer still remembers", async () => {
    const table = await tableWithHistory({ ...options, partitionBy: ["person"] });
    await expectErased(table, await (await table.reopen()).erase({ where }));
    for (const id of [200, 201]) await table.append([{ id, person: "p0" }]);
    expect(await traces(table)).toEqual([]);
  });
});

describe.each([
  ["Delta", { properties: { ...FEED, ...VECTORS } }],
  ["Iceberg", ICEBERG],
])("on %s", (_, options) => {
  test("a tag and a consumer are named, and the next run finishes", async () => {
    const table = await tableWithHistory(options);
    await table.createTag("audit");
    await drain(table, "index");
    expect((await table.erase({ where, dryRun: true })).obstacles).toHaveLength(2);
    expect(await obstaclesOf(table.erase({ where }))).toEqual(["consumer index", "tag audit"]);
    expect(await rowsOf(await table.snapshot({ ref: "audit" }))).toHaveLength(61);
    await table.dropTag("audit");
    expect(await drain(table, "index")).toEqual(
      expect.arrayContaining(["delete 100", "delete 101"]),
    );
    await expectErased(table, await table.erase({ where }));
    expect(await drain(table, "index")).toEqual([]);
  });

  test("it can wait for a running consumer", async () => {
    const table = await tableWithHistory(options);
    await drain(table, "index");
    const stop = new AbortController();
    const following = drain(await table.reopen(), "index", { follow: true, signal: stop.signal });
    const result = await table.erase({ where, waitMs: 60_000 }).finally(() => stop.abort());
    await following.catch((error) => expect(error.code).toBe("ABORTED"));
    await expectErased(table, result);
  });

  test.each([
    ["by the key", where, "d"],
    ["by another column", "id = 100", "d"],
    ["of a row that left columns out", where, "u"],
  ])("tombstones go %s, and those of others stay", async (_, predicate, op) => {
    const table = await diskTable({ schema: `${SCHEMA}, seq long`, ...options });
    const ordered = { on: ["person"], sequenceBy: "seq", deleteWhen: "op = 'd'" };
    const both = (change) =>
      [PERSON, "other"].map((person, at) => ({ id: 100 + at, person, ...change }));
    await table.upsert(both({ op: "u", seq: 1, note: "" }), ordered);
    const writer = table.writer(ordered);
    await writer.write(both({ op: "d", seq: 5 }).with(0, { person: PERSON, op, seq: 5 }));
    await writer.close();
    expect(await traces(table)).toContainEqual(expect.stringMatching(/^_varve.tombstones/));
    await expectErased(table, await table.erase({ where: predicate }), 0);
    await table.upsert([{ id: 101, person: "other", note: "late", op: "u", seq: 2 }], ordered);
    expect(await rowsOf(table)).toEqual([]);
  });

  test("what a failed write left, and files that are not the table's, are named", async () => {
    const table = await tableWithHistory(options);
    const [holder] = (await table.erase({ where, dryRun: true })).filesWithRows.slice(-1);
    const orphan = join(holder, "..", WRITERS_NAME);
    copyFileSync(join(table.path, holder), join(table.path, orphan));
    plant(join(table.path, "export.csv"), PERSON);
    expect(await obstaclesOf(table.erase({ where }))).toEqual([
      "file export.csv",
      `uncommitted ${orphan}`,
    ]);
    for (const path of [orphan, "export.csv"]) rmSync(join(table.path, path));
    await expectErased(table, await table.erase({ where }));
  });

  test("an erasure that is stopped in any phase is finished by the next", async () => {
    const table = await tableWithHistory(options);
    for (const phase of ["searching", "compacting", "listing"]) {
      const stop = new AbortController();
      const onProgress = (progress) => progress.phase === phase && stop.abort();
      const error = await failureOf(table.erase({ where, signal: stop.signal, onProgress }));
      expect(error.code).toBe("ABORTED");
    }
    await expectErased(table, await table.erase({ where }));
  });

  test("an older form of the row goes too, though it does not match", async () => {
    const table = await tableWithHistory(options);
    await table.update({ set: { person: "renamed" }, where });
    await expectErased(table, await table.erase({ where: "person = 'renamed'" }));
  });
});

test.each([[[]], [["person"]]])("equality deletes go, partitioned by %j", async (partitionBy) => {
  const table = await tableWithHistory({ ...ICEBERG, partitionBy }, { equalityDeletes: true });
  await expectErased(table, await table.erase({ where }));
});

test("a table that was published by hand is published again", async () => {
  const table = await tableWithHistory({ partitionBy: ["person"] });
  await table.publish();
  await expectErased(table, await table.erase({ where }));
});

test("archived snapshots go", async () => {
  const properties = { "varve.snapshot-archive.after-ms": "0" };
  const table = await tableWithHistory({ ...ICEBERG, properties });
  for (let version = 1; version <= 200; version++) {
    await table.append([], { txn: { appId: "clock", version } });
  }
  const archive = () => filesOnDisk(table.path).filter((path) => path.includes("snapshots"));
  expect(archive()).not.toEqual([]);
  await expectErased(table, await table.erase({ where }));
  expect(archive()).toEqual([]);
});

test("a branch is named", async () => {
  const table = await tableWithHistory(ICEBERG);
  await table.createBranch("review");
  expect(await obstaclesOf(table.erase({ where }))).toEqual(["branch review"]);
});

test("rewriteAll sheds a dropped column of rows that stay", async () => {
  const table = await tableWithHistory(ICEBERG);
  await table.alter({ dropColumns: ["person"] });
  await expectErased(table, await table.erase({ where: "false", rewriteAll: true }), 61);
});

test("a table that cannot be vacuumed is refused before any row is deleted", async () => {
  const table = await tableWithHistory({ ...ICEBERG, properties: { "gc.enabled": "false" } });
  expect((await failureOf(table.erase({ where }))).code).toBe("READ_ONLY");
  expect(await rowsOf(table)).toHaveLength(61);
});

test("a table in a catalog keeps no trace", async () => {
  const path = temporaryFolder();
  const catalog = catalogFromUrl(`sqlite:${temporaryFolder()}/catalog.db`, { warehouse: path });
  await catalog.createNamespace("db");
  const table = await withHistory(await catalog.createTable("db", "t", { schema: SCHEMA }));
  Object.assign(table, { path, reopen: () => catalog.openTable("db", "t") });
  await expectErased(table, await table.erase({ where }));
});

describe("what other engines leave", () => {
  const BY_PERSON = { partitionBy: ["person"], properties: FEED };

  test("tombstones from a clock that is ahead reach no checkpoint", async () => {
    const created = await diskTable({ schema: SCHEMA, ...BY_PERSON });
    await created.append([{ id: 1, person: PERSON }]);
    const [{ path }] = await created.files();
    const remove = { path, dataChange: true, deletionTimestamp: Date.now() + 600_000 };
    const commit = join(created.path, "_delta_log/00000000000000000002.json");
    writeFileSync(commit, JSON.stringify({ remove }));
    await expectErased(created, await created.erase({ where }), 0);
    for (const id of [2, 3]) await created.append([{ id, person: "p0" }]);
    expect(await traces(created)).toEqual([]);
  });

  test.each([
    "_delta_log/_commit_1.json.tmp",
    "_delta_log/.00000000000000000002.json.1.tmp",
    "_delta_log/00000000000000000002.json#1",
    `_symlink_format_manifest/person=${PERSON}/manifest`,
    ".part-0.parquet.inprogress",
  ])("the hidden file %s is named", async (path) => {
    const table = await tableWithHistory({});
    plant(join(table.path, path), PERSON);
    plant(join(table.path, "_SUCCESS"), "{}");
    expect((await table.erase({ where, dryRun: true })).obstacles).toHaveLength(1);
    expect(await obstaclesOf(table.erase({ where }))).toEqual([`file ${path}`]);
  });

  test.each([
    [{}, ""],
    [{}, "_change_data/"],
    [ICEBERG, "data/"],
  ])("an empty partition folder goes (%j, %s)", async (options, root) => {
    const table = await diskTable({ schema: SCHEMA, partitionBy: ["id", "person"], ...options });
    await table.append([{ id: 1, person: "p0" }]);
    for (const id of [1, 2]) {
      mkdirSync(join(table.path, `${root}id=${id}/person=${PERSON}`), { recursive: true });
    }
    await expectErased(table, await table.erase({ where }), 1);
  });

  test("an empty partition folder goes from among an older spec's files", async () => {
    const table = await diskTable({ schema: SCHEMA, partitionBy: ["id"], ...ICEBERG });
    await table.append([{ id: 1, person: "p0" }]);
    mkdirSync(join(table.path, `data/id=1/person=${PERSON}`));
    await expectErased(table, await table.erase({ where }), 1);
  });

  test.each([".DS_Store", "_SUCCESS", "._SUCCESS.crc"])(
    "%s is named if it alone keeps a partition's folder",
    async (name) => {
      const table = await diskTable({ schema: SCHEMA, partitionBy: ["person", "id"] });
      await table.append([PERSON, "p0"].map((person) => ({ id: 1, person })));
      const path = `person=${PERSON}/${name}`;
      for (const each of [path, `person=p0/${name}`]) plant(join(table.path, each), "");
      expect(await obstaclesOf(table.erase({ where }))).toEqual([`file ${path}`]);
      rmSync(join(table.path, path));
      await expectErased(table, await table.erase({ where }), 1);
    },
  );
});

test("the partition's folder goes from a write.data.path too", async () => {
  const path = temporaryFolder();
  const properties = { "write.data.path": `${path}/d`, "write.metadata.path": `${path}/m` };
  const table = await tableWithHistory({ ...ICEBERG, partitionBy: ["person"], properties });
  await expectErased(table, await table.erase({ where }));
  expect(await traces({ path })).toEqual([]);
});
