import { describe, expect, test } from "@jest/globals";
import { failureOf, FLAVOURS, memoryTable } from "../support/tables.js";
import {
  ALL,
  commitActions,
  FORMATS,
  pathsOf,
  putFile,
  replacedTable,
  rows,
  SCHEMA,
} from "./support.js";

const faultsOf = async (table, options) => (await (await table.reopen()).verify(options)).faults;
const bytesOf = async (table, path) =>
  Buffer.from((await table.storage.get(`table/${path}`)).bytes);
const logPath = (version, rest = "json") =>
  `_delta_log/${String(version).padStart(20, "0")}.${rest}`;

/** Rewrites a commit as another engine might have written it, and so without our checksum. */
async function edit(table, path, change) {
  const text = (await bytesOf(table, path)).toString();
  await putFile(table, path, change(text.replace(/,"varveChecksum":"\w+"/, "")));
}

test.each(FLAVOURS)("a sound %s table has no fault, also after vacuum", async (_, flavour) => {
  const schema =
    "id long not null, s string, f double, t timestamp, d decimal(20,2), n struct<a: int>, l array<int>, p string";
  const table = await memoryTable({ schema, partitionBy: ["p"], ...flavour });
  await table.append([
    {
      id: 1,
      s: "😀".repeat(99),
      f: NaN,
      t: "2026-01-01T00:00:00.000902Z",
      d: "1.25",
      n: { a: 1 },
      l: [null],
      p: "a",
    },
    { id: 2, s: "", f: -0, n: null, p: "a" },
    { id: 3, f: 1, n: { a: null }, p: null },
    { id: 4, p: null },
  ]);
  await table.delete({ where: "id = 4" });
  const sound = { version: 2, ok: true, filesChecked: 2, faults: [] };
  expect(await table.verify()).toEqual({ ...sound, rowsChecked: 0 });
  await table.vacuum(ALL);
  expect(await (await table.reopen()).verify({ deep: true })).toEqual({ ...sound, rowsChecked: 3 });
});

describe.each(FORMATS)("on %s, verify", (_, format) => {
  test("names every missing, cut or swapped file", async () => {
    const table = await replacedTable(format, 0);
    for (const ids of [[1], [2], [3], [4, 5]]) await table.append(rows(...ids));
    const files = await table.files();
    const large = files.find((file) => file.rows === 2);
    const [missing, cut, swapped] = files.filter((file) => file !== large).map(({ path }) => path);
    await table.storage.delete([`table/${missing}`]);
    await putFile(table, cut, (await bytesOf(table, cut)).subarray(0, 50));
    await putFile(table, swapped, await bytesOf(table, large.path));
    const faults = await faultsOf(table);
    expect(new Set(faults.map(({ path }) => path))).toEqual(new Set([missing, cut, swapped]));
    expect(faults.map(({ message }) => message)).toContain(
      `${swapped} holds 2 rows, but the table recorded 1.`,
    );
  });

  test("names damaged and missing deletes", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: rows(1, 2), ...format });
    await table.delete({ where: "id = 1" });
    const [path] = await pathsOf(table, /deletion_vector|-positions/);
    await putFile(table, path, (await bytesOf(table, path)).fill(7, 12));
    expect(await faultsOf(table)).toMatchObject([{ kind: "deletes", path }]);
    await table.storage.delete([`table/${path}`]);
    expect(await faultsOf(table)).toMatchObject([{ kind: "deletes", path }]);
  });

  test("names a tag whose files another engine has vacuumed", async () => {
    const table = await replacedTable(format);
    await table.createTag("old", { version: 1 });
    const [{ path }] = await (await table.snapshot({ version: 1 })).files();
    await table.storage.delete([`table/${path}`]);
    expect(await faultsOf(table)).toEqual([
      { kind: "ref", path, message: `The tag "old" needs ${path}, which is missing.` },
    ]);
  });

  test("deep finds rows outside their statistics", async () => {
    // Uncompressed, so that the two files are of one size.
    const codec = `${format.format ? "write.parquet.compression-" : "delta.parquet.compression."}codec`;
    const table = await replacedTable({ ...format, properties: { [codec]: "uncompressed" } }, 2);
    const [[old], [live]] = [
      await (await table.snapshot({ version: 1 })).files(),
      await table.files(),
    ];
    await putFile(table, live.path, await bytesOf(table, old.path));
    expect(await faultsOf(table)).toEqual([]);
    expect(await faultsOf(table, { deep: true })).toMatchObject([
      { kind: "statistics", message: expect.stringMatching(/^Row 0 .* in id a value below/) },
      { kind: "statistics", message: expect.stringContaining("in name") },
    ]);
  });

  test("throws an outage, and does not call it damage", async () => {
    const table = await replacedTable(format, 1);
    table.storage.inject("fail-before", { path: /\.parquet$/ });
    expect((await failureOf(table.verify())).code).toBe("STORAGE_UNAVAILABLE");
  });

  test("blames nothing on a vacuum that runs alongside", async () => {
    const table = await replacedTable(format);
    const [checker, competitor] = [await table.reopen(), await table.reopen()];
    table.storage.before({ method: "head", path: /\.parquet$/ }, async () => {
      await competitor.overwrite(rows(4));
      await competitor.vacuum(ALL);
    });
    expect((await checker.verify({ deep: true })).faults).toEqual([]);
  });
});

describe("on Delta, verify", () => {
  test("names damaged and missing commits beneath a checkpoint", async () => {
    const table = await replacedTable({}, 4);
    await table.checkpoint();
    await putFile(table, logPath(1), "{");
    await table.storage.delete([`table/${logPath(3)}`]);
    expect(await faultsOf(table)).toMatchObject(
      [1, 3].map((version) => ({ kind: "log", path: logPath(version) })),
    );
  });

  test("names a checkpoint that is torn, or disagrees with the commits", async () => {
    const table = await replacedTable({ properties: { "delta.checkpointInterval": "1" } });
    const [first, second] = [1, 2].map((version) => logPath(version, "checkpoint.parquet"));
    await putFile(table, second, await bytesOf(table, first));
    await putFile(table, first, "torn");
    expect(await faultsOf(table)).toMatchObject([
      { kind: "checkpoint", path: first },
      { kind: "checkpoint", path: second, message: expect.stringContaining("it lacks") },
    ]);
  });

  test("takes a schema that a checkpoint only spaces differently for the same", async () => {
    const table = await replacedTable({}, 1);
    await table.checkpoint();
    await edit(table, logPath(0), (text) => text.replace('\\"fields\\":', "$&  "));
    expect((await bytesOf(table, logPath(0))).toString()).toContain(":  [");
    expect(await faultsOf(table)).toEqual([]);
  });

  test("deep finds rows that break a constraint, and shows no values", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: [...rows(1, -7654), { id: 2 }] });
    const lines = (await bytesOf(table, logPath(0))).toString().trim().split("\n");
    const { metaData } = lines.map((line) => JSON.parse(line)).find((action) => action.metaData);
    metaData.configuration = { "delta.constraints.positive": "id > 0" };
    metaData.schemaString = metaData.schemaString.replaceAll('"nullable":true', '"nullable":false');
    await commitActions(table, 1, { metaData });
    const faults = await faultsOf(table, { deep: true });
    expect(faults.map(({ message }) => message.replace(/ of \S+/, ""))).toEqual([
      "Row 2 breaks NOT NULL on name.",
      'Row 1 breaks the CHECK constraint "positive" (id > 0).',
    ]);
  });

  test("deep finds a null that the statistics deny", async () => {
    const table = await memoryTable({ schema: SCHEMA, rows: [...rows(1), { id: 2 }] });
    await edit(table, logPath(0), (text) => text.replace('\\"name\\":1', '\\"name\\":0'));
    expect(await faultsOf(table, { deep: true })).toMatchObject([{ kind: "statistics" }]);
  });
});

test("on Iceberg, verify names a retained snapshot's missing manifest list and torn manifest", async () => {
  const table = await replacedTable({ format: "iceberg" }, 1);
  const [[list], [manifest]] = [await pathsOf(table, /snap-/), await pathsOf(table, /-m0/)];
  await table.overwrite(rows(2));
  await putFile(table, manifest, "torn");
  expect(await faultsOf(table)).toMatchObject([{ kind: "log", path: manifest }]);
  await table.storage.delete([`table/${list}`]);
  expect(await faultsOf(table)).toMatchObject([{ kind: "log", path: list }]);
});
