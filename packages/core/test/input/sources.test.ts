import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { expect, test } from "@jest/globals";
import { MemoryStore } from "varve";
import { memoryTable, sortedBy, temporaryFolder } from "../support/tables.js";
import { load, refusal } from "./support.js";
import { workbook, zip } from "./workbook.js";

function folderWith(files) {
  const folder = temporaryFolder();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

const parquet = async (id) =>
  buffer((await memoryTable({ schema: "id long", rows: [{ id }] })).scan().encode("parquet"));
const WRITERS = {
  csv: (id) => `id\n${id}\n`,
  "jsonl.gz": (id) => gzipSync(`{"id":${id}}`),
  parquet,
  xlsx: (id) => workbook({ Rows: [["id"], [id]] }),
};
const ROWS = [
  { id: 1, day: "2026-01-31", shop: "a/b" },
  { id: 2, day: "2026-02-01", shop: null },
];
const rowsOf = async (...args) => sortedBy((await load(...args)).rows, "id");

test.each(Object.entries(WRITERS))(
  "partitioned %s files, however they are named",
  async (extension, write) => {
    const files = {
      [`day=2026-01-31/shop=a%2Fb/0.${extension}`]: await write(1),
      [`day=2026-02-01/shop=__HIVE_DEFAULT_PARTITION__/0.${extension}`]: await write(2),
    };
    const all = {
      ...files,
      _SUCCESS: '{"name":"committer"}',
      ".0.crc": "x",
      "_temporary/0.csv": "id\n9\n",
    };
    const [folder, storage] = [folderWith(all), new MemoryStore()];
    for (const [path, content] of Object.entries(all))
      await storage.put(`in/${path}`, Buffer.from(content));
    await storage.put("in", Buffer.of());
    const paths = Object.keys(files);
    const sources = [
      folder,
      `${folder}/*/*`,
      [...paths, "_SUCCESS"].map((path) => pathToFileURL(join(folder, path)).href),
      "memory://in",
      `memory://in/day=*/**/*.${extension}`,
      paths.map((path) => `memory://in/${path}`),
    ];
    for (const source of sources) expect(await rowsOf(source, { storage })).toEqual(ROWS);
  },
);

test("a folder's value is lost only if it tells no rows apart, or is skipped", async () => {
  const folder = folderWith({ "m=01/a.csv": "id\n1\n", "m=02/a.csv": "id\n2\n" });
  const into = "id long";
  expect(await refusal(folder, { into })).toMatch(/"m"/);
  expect((await load(folder, { into, skipColumns: ["m"] })).last).toEqual([1, 2]);
  expect((await load(`${folder}/m=01`, { into })).last).toEqual([1]);
  expect((await load(folder, { into: "id long, m int" })).last).toEqual([1, 2]);
});

test("a folder's links are followed, and a name with brackets is no glob", async () => {
  const [folder, other] = [
    folderWith({ "a[1].csv": "id\n1\n" }),
    folderWith({ "b.csv": "id\n2\n" }),
  ];
  symlinkSync(join(other, "b.csv"), join(folder, "b.csv"));
  expect((await load(folder)).last).toEqual([1, 2]);
  expect((await load(join(folder, "a[1].csv"))).last).toEqual([1]);
});

test.each([
  [{ "a.csv": "id\n1\n", "README.md": "Hello\n" }, "", /different kinds.*\*\.csv/],
  [{ "a.parquet": "x", "_delta_log/0.json": "{}" }, "", /table's log/],
  [{ "data/a.parquet": "x", "metadata/v1.metadata.json": "{}" }, "", /table's log/],
  [{ "a.parquet": "x", "_delta_log/0.json": "{}" }, "/*.parquet", /table's log/],
  [{ _SUCCESS: "" }, "", /no data files/],
  [{ "a.csv": "id\n1\n" }, "/*.json", /No file matches/],
  [{ "a.xls": "x" }, "/a.xls", /Save it as .xlsx/],
  [{ a: Buffer.from("28b52ffd0000000000", "hex") }, "/a", /packed as .zst/],
  [{ a: zip({ "a.csv": "id\n1\n" }) }, "/a", /no .xlsx workbook/],
  [{ "a.csv.gz": gzipSync("id\n1\n").subarray(0, -4) }, "", /unexpected end/],
])("refuses %#", async (files, rest, message) => {
  expect(await refusal(folderWith(files) + rest)).toMatch(message);
});

test("a stream's first bytes tell its format, also inside gzip", async () => {
  for (const write of Object.values(WRITERS)) {
    expect((await load(Buffer.from(await write(7)))).last).toEqual([7]);
  }
  for (const content of ["id\n7\n", await parquet(7)])
    expect((await load(gzipSync(content))).last).toEqual([7]);
  expect((await load("PAR1,BM\n1,7\n")).last).toEqual([7]);
});
