import { describe, expect, test } from "@jest/globals";
import { MemoryStore, Table } from "varve";
import {
  ALL,
  DAY,
  drain,
  HOUR,
  idsOf,
  pass,
  pathsOf,
  rows,
  SCHEMA,
} from "../maintenance/support.js";
import { failureOf, memoryTable } from "../support/tables.js";
import { manifestsOf } from "./support.js";

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);
const listedSnapshots = async (table) => (await table.context.format.latest()).metadata.snapshots;
const codeOf = async (promise) => (await failureOf(promise)).code;
const segmentsOf = (table) => pathsOf(table, /^_varve\/snapshots\//);

/** Counts the bytes that are written to anything but data and delete files. */
class MeteredStore extends MemoryStore {
  written = 0;
  put(path, bytes, options) {
    if (!path.endsWith(".parquet")) this.written += bytes.length;
    return super.put(path, bytes, options);
  }
  putIfAbsent(path, bytes, options) {
    if (!path.endsWith(".parquet")) this.written += bytes.length;
    return super.putIfAbsent(path, bytes, options);
  }
}

test("under default settings, the metadata that a commit writes stops growing", async () => {
  const storage = new MeteredStore();
  const table = await memoryTable({ schema: SCHEMA, format: "iceberg" }, storage);
  const perCommit = [];
  for (let version = 1; version <= 400; version++) {
    pass(2 * HOUR);
    if (version % 10 > 0) await table.append(rows(version, -version));
    else await table.delete({ where: `id = ${1 - version}` });
    if (version % 100 > 0) continue;
    perCommit.push(storage.written / 100);
    storage.written = 0;
  }
  expect(perCommit[3]).toBeLessThan(perCommit[2] * 1.05);
  expect(Math.max(...perCommit)).toBeLessThan(160_000);
}, 60_000);

test("a merged manifest stays small, so that removing one file rewrites little", async () => {
  const properties = { "commit.manifest.min-count-to-merge": "4" };
  const options = { schema: SCHEMA, format: "iceberg", partitionBy: ["id"], properties };
  const table = await memoryTable(options);
  for (let id = 0; id < 300; id += 20) await table.append(rows(...range(id, id + 19)));
  const { manifests } = await manifestsOf(table);
  const sizes = manifests.map((each) => each.added_files_count + each.existing_files_count);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(128);
  expect(sizes.length).toBeLessThan(9);
  expect(await idsOf(table)).toEqual(range(0, 299));
});

describe("snapshots past the retention", () => {
  let built;

  /** Version N adds the id N. Versions 1 to 210 are six days old, and 3 has a tag. */
  async function build() {
    const table = await memoryTable({ schema: SCHEMA, format: "iceberg" });
    for (const id of range(1, 210)) {
      await table.append(rows(id), { txn: { appId: "app", version: id } });
      if (id === 3) await table.createTag("early");
    }
    return table;
  }

  async function oldTable() {
    const source = await (built ??= build());
    const storage = new MemoryStore();
    for (const path of await pathsOf(source)) {
      await storage.put(`table/${path}`, (await source.storage.get(`table/${path}`)).bytes);
    }
    const reopen = async () =>
      Object.assign(await Table.open("memory:///table", { storage }), { storage, reopen });
    return reopen();
  }

  async function archivedTable() {
    const table = await oldTable();
    pass(6 * DAY);
    await table.append(rows(211));
    return table.reopen();
  }

  test("leave the metadata file, unlike younger and tagged ones", async () => {
    const young = await oldTable();
    pass(4 * DAY);
    await young.append(rows(211));
    expect(await listedSnapshots(young)).toHaveLength(211);

    const versions = (await listedSnapshots(await archivedTable())).map(
      (each) => each["sequence-number"],
    );
    expect(versions).toEqual([3, ...range(102, 211)]);
  }, 60_000);

  test("can still be read by version, by time and as changes", async () => {
    const table = await archivedTable();
    const history = await table.history({ limit: 1000 });
    expect(history.map(({ version }) => version)).toEqual(range(1, 211).reverse());
    expect(await idsOf(table, { version: 5 })).toEqual(range(1, 5));
    expect(await idsOf(table, { time: new Date(history.at(-7).timestamp) })).toEqual(range(1, 7));
    const changes = await table.changes({ fromVersion: 99, toVersion: 103 }).toArray();
    expect(changes.map(({ id }) => id)).toEqual(range(99, 103));
  });

  test("reach a consumer that keeps its position elsewhere, also after a vacuum", async () => {
    const table = await oldTable();
    const positions = new MemoryStore();
    const stop = () => Promise.reject(new Error("stopped"));
    await table.consume("far", stop, { positions, fromVersion: 50, follow: false }).catch(() => {});
    pass(6 * DAY);
    await table.append(rows(211));
    expect(await segmentsOf(table)).toHaveLength(1);
    await table.vacuum({ positions });
    expect(await codeOf(table.snapshot({ version: 20 }))).toBe("VERSION_NOT_FOUND");
    expect(await drain(table, "far", { positions })).toEqual(
      range(50, 211).map((id) => `insert ${id}`),
    );
  });

  test("can be tagged and restored, with their txn versions", async () => {
    const table = await archivedTable();
    await table.createTag("ninth", { version: 9 });
    await table.restore({ version: 5 });
    await table.append(rows(6), { txn: { appId: "app", version: 6 } });
    await table.vacuum(ALL);
    const reopened = await table.reopen();
    expect(await idsOf(reopened)).toEqual(range(1, 6));
    expect(await idsOf(reopened, { ref: "ninth" })).toEqual(range(1, 9));
    expect((await reopened.verify()).faults).toEqual([]);
  });

  test("keep their files under a longer retention, and expire with a vacuum", async () => {
    const table = await archivedTable();
    expect(await table.vacuum({ retainMs: 30 * DAY })).toMatchObject({ filesDeleted: 0 });
    expect(await idsOf(table, { version: 5 })).toEqual(range(1, 5));
    expect(await table.vacuum()).toMatchObject({ versionsExpired: 208 });
    expect(await segmentsOf(table)).toEqual([]);
    expect(await pathsOf(table, /snap-/)).toHaveLength(3);
  });

  test("do not stop vacuum once another engine has deleted their files", async () => {
    const table = await archivedTable();
    const { snapshotId } = await table.snapshot({ version: 5 });
    const [list] = await pathsOf(table, new RegExp(`snap-${snapshotId}`));
    await table.storage.delete([`table/${list}`]);
    expect((await table.verify()).faults).toMatchObject([{ kind: "log", path: list }]);
    await table.vacuum({ retainMs: 30 * DAY });
    expect(await codeOf(table.snapshot({ version: 5 }))).toBe("VERSION_NOT_FOUND");
    expect(await idsOf(table, { version: 6 })).toEqual(range(1, 6));
  });
});
