import fs from "node:fs";
import { afterEach, describe, expect, jest, test } from "@jest/globals";
import { configure } from "varve";
import { sql } from "varve/sql";
import { encodeFooter } from "../../src/parquet/footer/encode-footer.js";
import { LOGICAL } from "../../src/parquet/footer/footer.js";
import { footerSize } from "../../src/parquet/footer/parse-footer.js";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { ParquetExtract } from "../../src/sql/query/parquet-extract.js";
import { numbered, annotated, openBytes, readRows, writeFile } from "../parquet/support.js";
import { failureOf, FLAVOURS, memoryTable, rowsOf } from "../support/tables.js";

const GROUP_ROWS = 10_000;

/** The memory files that this process has open. DuckDB opens and closes them meanwhile. */
function memoryFiles() {
  const byInode = new Map();
  for (const descriptor of fs.readdirSync("/proc/self/fd")) {
    const facts = fs.statSync(`/proc/self/fd/${descriptor}`, { throwIfNoEntry: false });
    const isInMemory = facts?.isFile() && facts.dev === fs.statSync("/dev/shm").dev;
    if (isInMemory) byInode.set(facts.ino, facts);
  }
  return [...byInode.values()];
}

/** Gives a query's rows, and the most memory files that it was seen to hold. */
async function watch(text, t, options = {}) {
  let held = [];
  const onProgress = () => {
    const now = memoryFiles();
    if (now.length >= held.length) held = now;
  };
  const rows = await (await sql(text, { tables: { t }, onProgress, ...options })).toArray();
  return { rows, held };
}

/** One file of three row groups, in the order of `id`. */
async function groupedTable(options = {}) {
  const t = await memoryTable({ schema: "id int, noise double, kind string", ...options });
  const row = (id) => ({ id, noise: Math.sin(id), kind: `k${id % 3}` });
  const groups = numbered(3, (group) => numbered(GROUP_ROWS, (at) => row(group * GROUP_ROWS + at)));
  for (const rows of groups) await t.append(rows);
  await t.optimize();
  expect((await firstFile(t)).rowGroups).toHaveLength(3);
  return t;
}

const folderOf = (t) => t.context.format.folder;
const firstFile = async (t) => openParquet(folderOf(t), (await t.files())[0].path);

/** Each file has `rows` doubles that do not compress. */
async function noisyTable(files, rows) {
  const t = await memoryTable({ schema: "id long, noise double" });
  for (let file = 0; file < files; file++) {
    const ids = `range(${file * rows}, ${(file + 1) * rows})`;
    await sql(`INSERT INTO t SELECT id, sqrt(id) FROM ${ids}`, { tables: { t } });
  }
  return t;
}

function onRead(t, listener) {
  const read = t.storage.getRange.bind(t.storage);
  t.storage.getRange = async (path, range, options) => {
    await listener(path, range);
    return read(path, range, options);
  };
}

test("an extract holds the chosen columns and row groups, with their types", async () => {
  const row = (id) => ({ a: { x: [id], y: "y" }, skipped: { z: id }, id, m: new Map([["k", id]]) });
  const schema =
    "a struct<x:array<int>,y:string>, skipped struct<z:int>, id int, m map<string,int>";
  const { file } = await writeFile(schema, [[row(1)], [row(2)], [row(3), row(4)]]);
  const short = { logical: { [LOGICAL.integer]: { field_1: 16, field_2: true } } };
  const extract = new ParquetExtract(
    annotated(file, { id: short }),
    new Set(["m", "id", "a"]),
    [0, 2],
  );
  const bytes = new Uint8Array(extract.size);
  const target = { write: async (part, position) => bytes.set(part, position) };
  for (const step of extract.steps(target, undefined).reverse()) await step();
  const copy = await openBytes(bytes);
  expect(copy.fields.map(({ type }) => type.kind)).toEqual(["struct", "short", "map"]);
  expect(await readRows(copy)).toEqual([1, 3, 4].map((id) => ({ ...row(id), skipped: undefined })));
  // In Thrift: the field of one byte, 16, and then a field that is true.
  expect(Buffer.from(bytes).includes(Uint8Array.of(0x13, 16, 0x11))).toBe(true);
});

(process.platform === "linux" ? describe : describe.skip)("memory files", () => {
  afterEach(() => {
    jest.restoreAllMocks();
    configure({ memoryLimit: undefined });
    expect(memoryFiles()).toEqual([]);
  });

  test("hold only the needed columns and row groups, for their owner alone", async () => {
    const t = await groupedTable();
    const text = `SELECT count(noise) AS n FROM t WHERE id >= ${2 * GROUP_ROWS + 5}`;
    const { rows, held } = await watch(text, t, { readOnly: true });
    expect(rows).toEqual([{ n: BigInt(GROUP_ROWS - 5) }]);
    expect(held.map(({ mode, nlink }) => [mode & 0o777, nlink])).toEqual([[0o600, 0]]);
    const [id, noise] = (await firstFile(t)).footer.groups[2].chunks;
    expect(held[0].size - id.size - noise.size).toBeLessThan(400);
  });

  test.each([
    ["SELECT id FROM t", 0],
    ["SELECT id FROM t WHERE noise > 0 LIMIT 10", 0],
    ["SELECT sum(id) FROM (SELECT id FROM t WHERE id % 2 = 0 LIMIT 10)", 0],
    ["SELECT a.id FROM t a JOIN t b USING (id) LIMIT 10", 0],
    ["SELECT count(*) FROM t", 0],
    ["SELECT id FROM t ORDER BY noise LIMIT 10", 1],
    ["SELECT DISTINCT noise FROM t", 1],
    ["SELECT id, rank() OVER (ORDER BY noise) FROM t", 1],
    ["SELECT max(noise) FROM t GROUP BY id LIMIT 1", 1],
  ])("%s takes %i", async (text, count) => {
    expect((await watch(text, await noisyTable(1, 100))).held).toHaveLength(count);
  });

  test.each(FLAVOURS)(
    "%s: deleted rows stay out when row groups are skipped",
    async (_, options) => {
      const t = await groupedTable(options);
      await t.delete({ where: "id % 1000 IN (0, 7, 999) OR id = 25001" });
      const where = "id < 20 OR id > 24990 AND id < 25010 OR id > 29990";
      const { rows, held } = await watch(`FROM t WHERE ${where} ORDER BY id`, t);
      expect(rows).toEqual(await rowsOf(t, { where }));
      expect([rows.length, held.length]).toEqual([18 + 15 + 8, 1]);
    },
  );

  test("a table that is named twice shares its copy, if that holds enough", async () => {
    const t = await groupedTable({ properties: { "delta.enableDeletionVectors": "true" } });
    await t.delete({ where: "id IN (3, 15000, 29999)" });
    const counts = async (first, second) => {
      const [a, b] = [first, second].map((where) => `SELECT count(*) AS n FROM t WHERE ${where}`);
      const { rows, held } = await watch(`FROM (${a} UNION ALL ${b}) ORDER BY n`, t);
      return [...rows.map(({ n }) => Number(n)), held.length];
    };
    expect(await counts("id >= 10000 AND noise < 2", "id >= 29990")).toEqual([9, 19_998, 1]);
    expect(await counts("id >= 29990", "id >= 10000")).toEqual([9, 19_998, 2]);
    expect(await counts("id >= 10000", "id >= 29990 AND noise < 2")).toEqual([9, 19_998, 2]);
  });

  test("rows that are deleted by key stay out", async () => {
    const t = await groupedTable({ format: "iceberg" });
    await t.upsert([{ id: 29_998, noise: 0, kind: "new" }], { on: ["id"], equalityDeletes: true });
    const { rows } = await watch("SELECT kind FROM t WHERE id > 29996 ORDER BY id", t);
    expect(rows.map(({ kind }) => kind)).toEqual(["k0", "new", "k2"]);
  });

  test("a query never sees the files of the one before, nor a shortened bound", async () => {
    const values = numbered(6, (n) => `${"x".repeat(200)}${n}`);
    const tables = await Promise.all(values.map((s) => memoryTable({ rows: [{ s }] })));
    const answer = async (t) => (await watch("SELECT min(s) a, max(s) b FROM t", t)).rows[0];
    const expected = values.map((s) => ({ a: s, b: s }));
    for (const [at, t] of tables.entries()) expect(await answer(t)).toEqual(expected[at]);
    expect(await Promise.all(tables.map(answer))).toEqual(expected);
  });

  test("a look-up of a key still fetches only its pages", async () => {
    const t = await noisyTable(1, 200_000);
    await sql("INSERT OVERWRITE t SELECT id * 7919 % 200000, noise FROM t", { tables: { t } });
    const { rows, held } = await watch("SELECT sum(noise) AS n FROM t WHERE id = 71271", t);
    expect([rows, held]).toEqual([[{ n: 3 }], []]);
  });

  describe("what does not fit is streamed:", () => {
    const text = "SELECT count(noise) AS n, sum(id) AS total FROM t";
    const answer = (n) => [{ n: BigInt(n), total: BigInt((n * (n - 1)) / 2) }];

    test("beyond a quarter of memoryLimit", async () => {
      const t = await noisyTable(4, 120_000);
      configure({ memoryLimit: 16 * 2 ** 20 });
      const { rows, held } = await watch(text, t);
      expect(rows).toEqual(answer(480_000));
      expect(held).toHaveLength(2);
      expect(held[0].size + held[1].size).toBeLessThan(4 * 2 ** 20);
    });

    test.each([
      ["a full file system", { bavail: 1, bsize: 4096 }],
      ["a disk", { type: 0xef53 }],
    ])("on %s", async (_, facts) => {
      const t = await noisyTable(2, 100);
      const real = fs.statfsSync("/dev/shm");
      jest.spyOn(fs, "statfsSync").mockReturnValue({ ...real, ...facts });
      expect(await watch(text, t)).toEqual({ rows: answer(200), held: [] });
    });

    test.each([
      ["fails", (done) => done(new Error("ENOSPC"))],
      ["falls short", (done) => done(null, 1)],
    ])("when a write %s", async (_, fail) => {
      const t = await noisyTable(3, 100);
      const { write } = fs;
      let writes = 0;
      jest
        .spyOn(fs, "write")
        .mockImplementation((...args) => (++writes === 2 ? fail(args.at(-1)) : write(...args)));
      expect((await watch(text, t)).rows).toEqual(answer(300));
      expect(writes).toBeGreaterThan(2);
    });
  });

  test("a flipped bit in a page is an error", async () => {
    const t = await groupedTable();
    const { path, footer } = await firstFile(t);
    const bytes = (await folderOf(t).get(path)).bytes.slice();
    const { start, size } = footer.groups[1].chunks[1];
    bytes[start + size - 100] ^= 1;
    await folderOf(t).put(path, bytes);
    expect(await failureOf(watch("SELECT sum(noise) FROM t", t))).toMatchObject({
      code: "CORRUPT_FILE",
      details: { path },
    });
  });

  test("a file that DuckDB cannot decode gets Varve's own error", async () => {
    const t = await noisyTable(1, 100);
    const { path, footer } = await firstFile(t);
    const { bytes } = await folderOf(t).get(path);
    const groups = footer.groups.map((group) => ({
      ...group,
      chunks: group.chunks.map((chunk) => ({ ...chunk, codec: 3 })),
    }));
    const pages = bytes.subarray(0, -footerSize(bytes));
    await folderOf(t).put(path, Buffer.concat([pages, encodeFooter({ ...footer, groups })]));
    expect(await failureOf(watch("SELECT sum(noise) FROM t", t))).toMatchObject({
      code: "UNSUPPORTED_FEATURE",
      details: { feature: "lzo" },
    });
  });

  test("are freed when a query is cancelled, fails or is left", async () => {
    const t = await noisyTable(3, 100_000);
    const text = "SELECT noise FROM t ORDER BY noise";
    for await (const row of await sql(text, { tables: { t } })) {
      expect([row, memoryFiles().length]).toEqual([{ noise: 0 }, 3]);
      break;
    }
    expect(memoryFiles()).toEqual([]);
    const controller = new AbortController();
    let interrupt = () => controller.abort();
    onRead(t, () => memoryFiles().length > 1 && interrupt());
    expect((await failureOf(watch(text, t, { signal: controller.signal }))).code).toBe("ABORTED");
    expect(memoryFiles()).toEqual([]);
    interrupt = async () => folderOf(t).delete((await t.files()).map(({ path }) => path));
    expect((await failureOf(watch(text, t))).code).toBe("FILE_NOT_FOUND");
  });
});

test("a join of many tables reads only the columns that it needs", async () => {
  const table = (schema) => memoryTable({ schema: `${schema}, unused string` });
  const tables = {
    parts: await table("part long, brand string, size int"),
    offers: await table("part long, supplier long"),
    suppliers: await table("supplier long, note string"),
  };
  const text = `EXPLAIN SELECT brand, size, count(DISTINCT supplier) AS n FROM offers o, parts p
    WHERE p.part = o.part AND brand <> 'x' AND size IN (1, 3, 5, 7, 9, 11, 13, 15)
      AND supplier NOT IN (SELECT supplier FROM suppliers WHERE note LIKE '%a%b%')
    GROUP BY brand, size ORDER BY n DESC, brand`;
  const scans = await (await sql(text, { tables })).toArray();
  expect(scans.map(({ columns }) => columns.join())).toEqual([
    "part,supplier",
    "part,brand,size",
    "supplier,note",
  ]);
});
