import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { Status } from "../src/output/status.js";
import { fileWith, newPath, ok, refused, tableWith, varve } from "./support/varve.js";

const COMMON =
  "id long, b boolean, i int, f float, d double, m decimal(38,4), s string, bin binary, day date, " +
  "ts timestamp, local timestamp_ntz, st struct<a: long, l: array<string>>, " +
  "names map<string, double>, codes map<int, string>";
const LINES = [
  '{"id":9223372036854775807,"b":true,"i":-1,"f":0.1,"d":1.234,"m":"1234567890123456789012.3400","s":" a,\\"b\\"\\r\\n=1;","bin":"AP8=","day":"0001-01-01","ts":"9999-12-31T23:59:59.999999Z","local":"2026-01-31T00:00:00.000001","st":{"a":9007199254740993,"l":["x",null]},"names":{"k":"NaN"},"codes":[[1,"a"]]',
  '{"id":2,"b":false,"i":0,"f":"-Infinity","d":-0.0,"m":"-0.0001","s":"","bin":"","day":null,"ts":null,"local":null,"st":{"a":null,"l":[]},"names":{},"codes":[]',
  '{"id":3,"b":null,"i":null,"f":"NaN","d":1e+21,"m":null,"s":null,"bin":null,"day":null,"ts":null,"local":null,"st":null,"names":null,"codes":null',
];

describe.each([
  ["delta", "v variant", ',"v":{"a":[1,"1"]}'],
  [
    "iceberg",
    "t time, u uuid",
    ',"t":"23:59:59.000001","u":"f79c3e09-677c-4bbd-a479-3f349cb785e7"',
  ],
])("what scan prints of a %s table can be appended back", (format, columns, values) => {
  const stdin = LINES.map((line) => `${line}${values}}\n`).join("");
  test.each(["jsonl", "csv", "parquet", "arrow"])("as %s", async (output) => {
    const create = () => tableWith(`${COMMON}, ${columns}`, [], "--table-format", format);
    const [source, copy] = [await create(), await create()];
    await ok(["append", source, "-"], { stdin });
    const { bytes } = await varve(["scan", source, "--format", output]);
    await ok(["append", copy, "-"], { stdin: bytes });
    expect((await varve(["scan", copy, "--format", "jsonl"])).stdout).toBe(stdin);
  });
});

test.each(["parquet", "arrow"])(
  "a %s file with no rows still gives its columns",
  async (format) => {
    const [file, copy] = [newPath(`out.${format}`), newPath()];
    await varve(["scan", await tableWith("id int, tags array<string>"), "--output", file]);
    await ok(["append", copy, file]);
    expect((await varve(["scan", copy, "--format", "csv"])).stdout).toBe("id,tags\n");
  },
);

test.each(["parquet", "arrow"])(
  "a damaged %s input is not taken for a corrupt table",
  async (format) => {
    const table = await tableWith("id int", [{ id: 1 }]);
    const { bytes } = await varve(["scan", table, "--format", format]);
    const file = fileWith(`cut.${format}`, bytes.subarray(0, -20));
    expect(await refused(["append", table, file])).toMatchObject({
      exitCode: 1,
      details: { file },
    });
  },
);

test("a row of nulls survives CSV", async () => {
  const [source, copy] = [await tableWith("n int", [{}, { n: 1 }]), await tableWith("n int")];
  await ok(["append", copy, "-"], { stdin: (await varve(["scan", source, "-f", "csv"])).bytes });
  expect(await ok(["scan", copy])).toEqual([{ n: null }, { n: 1 }]);
});

test("a table lines up by display width, with numbers on the right", async () => {
  const table = await tableWith("name string, id long", [{ name: "東京", id: 1 }, { id: 100 }]);
  expect((await varve(["scan", table])).stdout).toBe(
    "name   id\n----  ---\n東京    1\nNULL  100\n",
  );
});

test("long text is cut only on a terminal, and wide rows turn into lines", async () => {
  const table = await tableWith("a string, b string", [{ a: "x".repeat(200), b: "y".repeat(200) }]);
  const lines = async (options, ...flags) =>
    (await varve(["scan", table, ...flags], options)).stdout.split("\n");
  expect((await lines({ terminal: 80 }))[2]).toMatch(/^x{38}… {2}y{38}…$/);
  expect((await lines({ terminal: 40 }))[2]).toMatch(/^b {2}y{36}…$/);
  expect((await lines({}))[2]).toHaveLength(402);
  expect((await lines({ terminal: 80 }, "--no-truncate"))[2]).toHaveLength(402);
});

test("control characters never reach a terminal raw", async () => {
  const text = "\x1b[2J\x9b\x07\u202e\x7f";
  const table = await tableWith("s string", [{ s: text }], "--property", `note=${text}`);
  const commands = [
    ...["table", "csv", "jsonl"].map((format) => ["scan", table, "--format", format]),
    ["describe", table],
    ["scan", table, "--columns", text],
  ];
  for (const command of commands) {
    const { stdout, stderr } = await varve(command, { terminal: 80 });
    expect(stdout + stderr).toContain("\\u001b[2J\\u009b");
    expect((stdout + stderr).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(await ok(["scan", table], { terminal: 80 })).toEqual([{ s: text }]);
  expect((await varve(["scan", table, "--format", "parquet"], { terminal: 80 })).code).toBe(2);
});

test("CSV guards text and leaves numbers alone", async () => {
  const rows = ["=1+1", "+1", "-x", "@a", "\t=1", "a=b"].map((s) => ({ s, n: -1 }));
  const command = ["scan", await tableWith("s string, n int", rows), "--format", "csv"];
  expect((await varve([...command, "--escape-formulas"])).stdout).toBe(
    "s,n\n'=1+1,-1\n'+1,-1\n'-x,-1\n'@a,-1\n'\t=1,-1\na=b,-1\n",
  );
  expect((await varve([...command, "--no-escape-formulas"])).stdout).toContain("\n=1+1,-1\n");
});

test("--output leaves the old file alone when the scan fails", async () => {
  const table = await tableWith("id long", [{ id: 1 }]);
  const file = fileWith("out.csv", "old");
  const [{ path }] = await ok(["files", table]);
  rmSync(join(table, path));
  expect((await varve(["scan", table, "--output", file])).code).toBe(4);
  expect(readFileSync(file, "utf8")).toBe("old");
  expect(readdirSync(dirname(file))).toEqual(["out.csv"]);
});

test("the progress bar waits for long work, and gives way to a note", () => {
  const written = [];
  const stream = { columns: 80, write: (text) => written.push(text) };
  const status = new Status(stream, { showProgress: true });
  const now = Date.now;
  status.progress({ phase: "writing", unit: "rows", done: 1, total: 2000 });
  Date.now = () => now() + 10_000;
  try {
    status.progress({ phase: "writing", unit: "rows", done: 1000, total: 2000 });
  } finally {
    Date.now = now;
  }
  status.note("done");
  expect(written).toEqual([
    "\r\x1b[Kwriting [############------------] 50%  1,000 of 2,000 rows  10s left",
    "\r\x1b[K",
    "done\n",
  ]);
});
