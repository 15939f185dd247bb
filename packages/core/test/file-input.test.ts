import { writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, test } from "@jest/globals";
import { expr, fromFiles, MemoryStore, schemaToString, Table } from "varve";
import { failureOf, memoryTable, sortedBy, temporaryFolder } from "./support/tables.js";

const folder = temporaryFolder();
let files = 0;
function file(content, extension = "csv") {
  const path = join(folder, `${files++}.${extension}`);
  writeFileSync(path, content);
  return path;
}
const stream = (content) => Readable.from([Buffer.from(content)]);
const rowsIn = async (table) => sortedBy(await table.scan().toArray(), "id");
const tableWith = (rows = []) => memoryTable({ schema: "id int, zip string", rows });

test("files and streams go into one commit, read by the table's types", async () => {
  const table = await tableWith();
  const { version } = await table.snapshot();
  const sources = [
    file("Id;Zip\n1;1.50\n"),
    stream('{"id":2,"zip":"007"}\n'),
    { name: "more.csv.gz", stream: new Blob([gzipSync("id,zip\n3,12\n")]).stream() },
    Readable.from(["id,zip\n", "4,é\n"]),
  ];
  expect((await table.append(fromFiles(sources))).version).toBe(version + 1);
  expect((await rowsIn(table)).map(({ zip }) => zip)).toEqual(["1.50", "007", "12", "é"]);
});

test("every write takes files", async () => {
  const table = await tableWith([{ id: 9 }]);
  await table.overwrite(fromFiles(file("id,zip\n1,a\n2,b\n")));
  await table.upsert(fromFiles(file("id,zip,op\n1,,d\n2,c,u\n")), {
    on: ["id"],
    deleteWhen: "op = 'd'",
  });
  await table.commitStaged(await table.stage(fromFiles(file("id,zip\n3,d\n"))));
  await table.merge(fromFiles(file("id,code\n3,e\n")), {
    on: "target.id = source.id",
    whenMatched: [{ update: { zip: expr`source.code` } }],
  });
  expect(await rowsIn(table)).toEqual([
    { id: 2, zip: "c" },
    { id: 3, zip: "e" },
  ]);
});

test.each(["delta", "iceberg"])("a new %s table is typed by every value", async (format) => {
  const [notes, storage] = [[], new MemoryStore()];
  const path = file(`id,amount\n${"1,1\n".repeat(10_000)}2,2.5\n`);
  const rows = fromFiles(path, { schema: "id int", onNote: (note) => notes.push(note) });
  expect(schemaToString(await rows.schema())).toBe("id integer, amount double");
  const table = await Table.create("memory://t", { rows, format, storage });
  expect(await table.scan({ where: "id = 2" }).toArray()).toEqual([{ id: 2, amount: 2.5 }]);
  await Table.appendTo("memory://t", rows, { storage });
  await Table.create("memory://t", { rows, storage, ifNotExists: true });
  expect(await table.scan().count()).toBe(20_002);
  expect(notes).toEqual(["Created memory://t with the columns: id integer, amount double"]);
});

test("a table that appears while types are inferred decides the types", async () => {
  const storage = new MemoryStore();
  async function* slow() {
    yield Buffer.from("id,zip\n1,12\n");
    await Table.create("memory://t", { schema: "id int, zip string", storage });
  }
  await Table.appendTo("memory://t", fromFiles(slow()), { storage });
  expect(await rowsIn(await Table.open("memory://t", { storage }))).toEqual([{ id: 1, zip: "12" }]);
});

test("a bad value is reported by file, line and column, with the option that helps", async () => {
  const [table, path] = [await tableWith(), file("id,zip\n1,a\nNA,b\n")];
  const error = await failureOf(table.append(fromFiles(path)));
  expect(error).toMatchObject({
    code: "INVALID_VALUE",
    details: { file: path, line: 3, column: "id" },
  });
  expect(error.message).toContain("`nullValues`");
  expect(await table.scan().count()).toBe(0);
  await table.append(fromFiles(path, { nullValues: ["NA"] }));
  expect(await table.scan().count()).toBe(2);
});

test("what would lose rows is refused", async () => {
  const table = await tableWith([{ id: 1, zip: "a" }]);
  const used = fromFiles(stream('{"id":2}\n'));
  await used.schema();
  const broken = new PassThrough();
  const failing = fromFiles(broken);
  broken.destroy(new Error("reset"));
  const writer = table.writer();
  const attempts = [
    ["INVALID_ARGUMENT", () => table.append(used)],
    ["INVALID_INPUT", () => table.overwrite(fromFiles(stream("")))],
    ["INVALID_INPUT", () => table.append(failing)],
    ["INVALID_VALUE", () => table.append([fromFiles(file("id\n2\n"))])],
    [
      "INVALID_VALUE",
      () => table.transaction((writes) => writes.append(fromFiles(file("id\n2\n")))),
    ],
    ["INVALID_VALUE", () => writer.write(fromFiles(file("id\n2\n"))).then(() => writer.close())],
  ];
  for (const [code, attempt] of attempts) expect((await failureOf(attempt())).code).toBe(code);
  expect(await rowsIn(table)).toEqual([{ id: 1, zip: "a" }]);
});

test.each([
  [[]],
  [5],
  [undefined],
  ["a.csv", { delimeter: ";" }],
  ["a.csv", { format: "xml" }],
  ["a.csv", { nullValues: "NA" }],
])("wrong arguments are refused at once: %j", (...args) => {
  expect(() => fromFiles(...args)).toThrow(expect.objectContaining({ code: "INVALID_ARGUMENT" }));
});

test("follow commits the good rows, and hands over the bad ones", async () => {
  const [table, lines] = [await tableWith(), []];
  const input = fromFiles(stream('{"id":1}\n{"id\n{"id":"x"}\n{"id":4}\n'));
  const totals = await input.follow(table, {
    onInvalidRow: async (_, error) => lines.push(error.details.line),
  });
  expect(totals).toMatchObject({ rowsRejected: 2, metrics: { rowsInserted: 2 } });
  expect(lines).toEqual([2, 3]);
});

test("follow ends with its handler's error while no input is coming", async () => {
  const open = new PassThrough();
  open.write('{"id\n');
  const onInvalidRow = () => Promise.reject(new Error("the disk is full"));
  await expect(fromFiles(open).follow(await tableWith(), { onInvalidRow })).rejects.toThrow(
    "the disk is full",
  );
});

test.each(["csv", "jsonl", "parquet", "arrow"])(
  "a scan encoded as %s reads back the same",
  async (format) => {
    const rows = [
      { id: 1, zip: 'a,"b"' },
      { id: 2, zip: "" },
      { id: 3, zip: null },
    ];
    const [path, copy] = [file("", format), await tableWith()];
    await writeFile(path, (await tableWith(rows)).scan().encode(format));
    await copy.append(fromFiles(path));
    expect(await rowsIn(copy)).toEqual(rows);
  },
);

test("CSV is safe to open in a spreadsheet, unless the exact text is asked for", async () => {
  const scan = (await tableWith([{ id: -1, zip: "=1+1" }])).scan();
  expect(await text(scan.encode("csv"))).toBe("id,zip\n-1,'=1+1\n");
  expect(await text(scan.encode("csv", { escapeFormulas: false, header: false }))).toBe(
    "-1,=1+1\n",
  );
  expect((await failureOf(text(scan.encode("xml")))).code).toBe("INVALID_ARGUMENT");
});
