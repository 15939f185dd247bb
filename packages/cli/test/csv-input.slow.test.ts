import { existsSync } from "node:fs";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "@jest/globals";
import {
  fileWith,
  newPath,
  ok,
  refused,
  rowsIn,
  schemaOf,
  tableWith,
  varve,
} from "./support/varve.js";

const SCHEMA = "id long, unit_price double, zip string, day date, name string";
const CLEAN =
  'id,unit_price,zip,day,name\n1,1234.5,007,2026-01-31,"Zoë, Ann"\n2,0.25,10115,2026-02-01,\n';
const ROWS = [
  { id: 1, unit_price: 1234.5, zip: "007", day: "2026-01-31", name: "Zoë, Ann" },
  { id: 2, unit_price: 0.25, zip: "10115", day: "2026-02-01", name: null },
];

const delimited = (by) => CLEAN.replace(/,(?! )/g, by);
const dates = (a, b) => CLEAN.replace("2026-01-31", a).replace("2026-02-01", b);
const utf16 = Buffer.from(`\ufeff${delimited("\t")}`, "utf16le");

const SAVED_AS = {
  clean: CLEAN,
  semicolons: delimited(";"),
  tabs: delimited("\t"),
  pipes: delimited("|"),
  "a space after each comma": delimited(", "),
  "a space after each comma but before a quote": delimited(", ").replace(', "', ',"'),
  "full-width digits": CLEAN.replace("0.25", "０．２５"),
  "a BOM": `\ufeff${CLEAN}`,
  "UTF-16 LE": utf16,
  "UTF-16 BE": Buffer.from(utf16).swap16(),
  CRLF: CLEAN.replaceAll("\n", "\r\n"),
  CR: CLEAN.replaceAll("\n", "\r"),
  "mixed line ends": CLEAN.replace('"\n', '"\r\n'),
  "no last line end": CLEAN.trimEnd(),
  "a sep= line": `sep=;\r\n${delimited(";")}`,
  "a title": `Orders of January\n\n${CLEAN}`,
  "a title with a comma": `Orders, January\n\n${CLEAN}`,
  "a padded title": `Orders,,,,\nExported:,today,,,\n,,,,\n${CLEAN}`,
  "a title with a comma over semicolons": `Orders, January\n${delimited(";")}`,
  "empty rows": `\n${CLEAN.replaceAll("\n", "\n\n,,,,\n")}`,
  "trailing empty columns": CLEAN.replaceAll("\n", ",,\n"),
  "a leading empty column": CLEAN.replace(/^(?=.)/gm, ","),
  "spaces in the header": CLEAN.replace("id,unit_price", " id ,unit_price "),
  "every field quoted":
    '"id","unit_price","zip","day","name"\n"1","1234.5","007","2026-01-31","Zoë, Ann"\n"2","0.25","10115","2026-02-01",""\n',
  "decimal commas": delimited(";").replace("1234.5", "1.234,5").replace("0.25", "0,25"),
  "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
  "thousands spaces": delimited(";").replace("1234.5", "1\u202f234,5").replace("0.25", "0,25"),
  "day first": dates("31/01/2026", "01/02/2026"),
  "month first": dates("1/31/2026", "2/1/2026"),
  "dotted dates": dates("31.01.2026", "1.2.2026"),
  "year first with slashes": dates("2026/1/31", "2026/02/01"),
  "month names": dates("31-Jan-2026", '"February 1, 2026"'),
};

const append = (table, content, ...flags) => [
  "append",
  table,
  fileWith("in.csv", content),
  ...flags,
];

describe("a file as people save it", () => {
  test.each(Object.entries(SAVED_AS))("%s", async (_, content) => {
    const [existing, created] = [await tableWith(SCHEMA), newPath()];
    for (const table of [existing, created]) {
      await ok(append(table, content));
      expect(await rowsIn(table)).toEqual(ROWS);
    }
    expect(await schemaOf(created)).toBe(await schemaOf(existing));
  });

  test("matches headers in another case and order", async () => {
    const table = await tableWith(SCHEMA);
    await ok(append(table, "Unit Price,ID\n2.5,1\n"));
    expect(await rowsIn(table)).toMatchObject([{ id: 1, unit_price: 2.5, name: null }]);
  });

  test("reads the same however the bytes arrive", async () => {
    const table = await tableWith(SCHEMA);
    const bytes = [...Buffer.from(`\ufeffTitle\r\n${CLEAN.replaceAll("\n", "\r\n")}`)];
    await ok(["append", table, "-"], {
      stdin: Readable.from(bytes.map((byte) => Buffer.of(byte))),
    });
    expect(await rowsIn(table)).toEqual(ROWS);
  });

  test("reads gzip", async () => {
    const table = newPath();
    await ok(["append", table, fileWith("in.csv.gz", gzipSync(CLEAN))]);
    expect(await rowsIn(table)).toEqual(ROWS);
  });

  test("reads negatives as accounts write them", async () => {
    const table = newPath();
    await ok(append(table, "id,n\n1,(5.25)\n2,7.5-\n"));
    expect((await rowsIn(table)).map(({ n }) => n)).toEqual([-5.25, -7.5]);
  });

  test("names a closing total, and leaves it out when told to", async () => {
    const command = append(await tableWith(SCHEMA), `${CLEAN}Total,1234.75,,,\n\n`);
    expect((await refused(command)).message).toContain("--skip-footer");
    expect((await varve(["append", newPath(), command[2]])).stderr).toContain("--skip-footer");
    await ok([...command, "--skip-footer", "1"]);
    expect(await rowsIn(command[1])).toEqual(ROWS);
  });

  test("says which value keeps a new column as text", async () => {
    const { stderr } = await varve(append(newPath(), "a,b,c\n$5,about 5,x\n$6,6,y\n"));
    expect(stderr.match(/".*?" makes the column text/g)).toHaveLength(2);
  });

  test("--schema for some columns keeps the file's order", async () => {
    const table = newPath();
    await ok(append(table, "a,b\n1,2\n", "--schema", "b int"));
    expect(await schemaOf(table)).toBe("a long, b integer");
  });

  test.each([
    ["id;tags\n1;a,b,c\n2;d,e,f\n", "id long, tags string"],
    ["# of items,name\nmany,a\nfew,b\n", "`# of items` string, name string"],
    ["# made today, by hand\na,b,c\nx,y,z\nu,v,w\n", "a string, b string, c string"],
  ])("takes no header of %j for a title", async (content, schema) => {
    const table = newPath();
    expect(await ok(append(table, content))).toMatchObject([{ metrics: { rowsInserted: 2 } }]);
    expect(await schemaOf(table)).toBe(schema);
  });

  test("says what it skipped", async () => {
    const { stderr } = await varve(append(await tableWith(SCHEMA), `Title\n${CLEAN},,,,\n`));
    expect(stderr).toMatch(/header is on line 2[^]*skipped 1 empty row/);
  });
});

describe("an ambiguous file names the flag that settles it", () => {
  test.each([
    ["day date", "01/02/2026", ["--date-order", "mdy"], "2026-01-02"],
    ["day date", "31-Jan-26", ["--base-year", "1950"], "2026-01-31"],
    ["n double", "1.234", ["--decimal", ","], 1234],
    ["n double", "1,234", ["--decimal", ","], 1.234],
    ["n long", "1,234", ["--decimal", "."], 1234],
    ["n long", "N/A", ["--null-value", "N/A"], null],
    ["at timestamp", "86400", ["--epoch-unit", "s"], "1970-01-02T00:00:00.000000Z"],
  ])("%s: %s", async (column, text, flags, value) => {
    const [name] = column.split(" ");
    const table = await tableWith(`id long, ${column}`);
    const command = append(table, `id;${name}\n1;${text}\n`);
    const error = await refused(command);
    expect(error.message).toContain(flags[0]);
    expect(error.details).toMatchObject({ line: 2, column: name });
    await ok([...command, ...flags]);
    expect(await rowsIn(table)).toEqual([{ id: 1, [name]: value }]);
  });

  test.each([
    [
      "--encoding",
      Buffer.from("id,name\n1,a\n2,caf\xe9 \x80\n", "latin1"),
      "windows-1252",
      "café €",
    ],
    ["--encoding", Buffer.from("id,name\n2,café\n", "utf16le"), "utf-16le", "café"],
    ["--no-header", "1,a\n2,b\n", undefined, "b"],
  ])("%s", async (flag, content, value, name) => {
    const table = await tableWith("id long, name string");
    expect((await refused(append(table, content))).message).toContain(flag);
    await ok(append(table, content, flag, ...(value ? [value] : [])));
    expect((await rowsIn(table)).at(-1)).toEqual({ id: 2, name });
  });

  test("a spreadsheet's day number is named as one", async () => {
    const error = await refused(append(await tableWith("day date"), "day\n46053\n"));
    expect(error.message).toContain("day number");
  });

  test("two delimiters that both fit", async () => {
    expect((await refused(append(newPath(), "a,b;c\nx,y;z\n"))).message).toContain("--delimiter");
  });

  test("a value far down the file settles the earlier ones", async () => {
    const table = await tableWith("id long, day date, n double");
    await ok(append(table, `id;day;n\n${"1;01/02/2026;1.234\n".repeat(40_000)}2;01/13/2026;1,5\n`));
    expect(await rowsIn(table, "--limit", "1")).toEqual([{ id: 1, day: "2026-01-02", n: 1234 }]);
  });

  test.each([
    ["day date", "13/01/2026", "01/13/2026"],
    ["n double", "1.5", "1,5"],
  ])("two spellings in one column are refused: %s", async (column, first, second) => {
    const content = `id;${column.split(" ")[0]}\n1;${first}\n2;${second}\n`;
    const error = await refused(append(await tableWith(`id long, ${column}`), content));
    expect(error.details.line).toBe(3);
  });
});

describe("a bad file commits nothing", () => {
  test.each([
    ["a bad value", 'id,name\n1,"two\nlines"\n\nx,b\n', /line 5, column "id": "x" does not fit/],
    ["a value out of range", "id,name\n3000000000,a\n", /line 2, column "id": 3000000000 does not/],
    ["a fraction", "id,name\n1.5,a\n", /line 2, column "id"/],
    ["a null", "id,name\n1,a\n,b\n", /line 3, column "id": The row breaks NOT NULL/],
    ["a short row", "id,name\n1,a\n2\n", /line 3: The row has 1 field, and 2 are expected/],
    ["a long row", "id,name\n1,a,b\n", /line 2: The row has 3 fields/],
    ["an unclosed quote", 'id,name\n1,a\n2,"b\n3,c\n', /line 3: A quote opens/],
    ["text after a quote", 'id,name\n1,"a"b\n2,"c"\n', /line 2: A quote/],
    ["an unknown column", "id,nom\n1,a\n", /column "nom".*--merge-schema/],
    ["a repeated column", "id,ID\n1,2\n", /twice/],
    ["an unnamed column", ",id\n0,1\n", /--skip-columns _c0/],
    ["nothing", "", /no header/],
    ["a row past the limit", `id,name\n1,"${"x".repeat(17 * 2 ** 20)}"\n`, /line 2: .*16 MiB/],
  ])("%s", async (_, content, message) => {
    const table = await tableWith("id int not null, name string");
    const files = [fileWith("good.csv", "id,name\n7,ok\n"), fileWith("bad.csv", content)];
    const error = await refused(["append", table, ...files]);
    expect(error.message).toMatch(message);
    expect(error).toMatchObject({ exitCode: 1, details: { file: files[1] } });
    expect(await ok(["history", table])).toHaveLength(1);
  });

  test("and creates no table", async () => {
    const table = newPath();
    await refused(append(table, "a,b\nx,y,z\n1,2,3\n"));
    expect(existsSync(`${table}/_delta_log`)).toBe(false);
  });
});

describe("a new table's types hold every value", () => {
  test.each([
    ["long", ["1", "-9223372036854775808"]],
    ["double", ["1", "2.5", "1e-7", "NaN"]],
    ["decimal(38,0)", ["1", "12345678901234567890123"]],
    ["decimal(38,1)", ["9007199254740993", "0.5"]],
    ["boolean", ["true", "FALSE"]],
    ["timestamp", ["2026-01-31", "2026-01-31 09:30:00.123456+01:00", "1/31/2026 9:30 PM"]],
    ["string", ["1", "007"]],
    ["string", ["+4930123456"]],
    ["string", ["12E3"]],
    ["string", ["192.168.100.200"]],
    ["string", ["1.2.10"]],
    ["string", ["2026-02-30"]],
    ["string", ["1", "N/A"]],
    ["string", ["1", "true"]],
    ["string", ["9".repeat(40)]],
    ["string", [""]],
  ])("%s for %j", async (type, values) => {
    const table = newPath();
    await ok(append(table, `id,v\n${values.map((value, id) => `${id},${value}\n`).join("")}`));
    expect(await schemaOf(table)).toBe(`id long, v ${type}`);
    if (type !== "string") return;
    expect((await rowsIn(table)).map(({ v }) => v ?? "")).toEqual(values);
  });

  test("when a late row contradicts the early ones, also on standard input", async () => {
    const table = newPath();
    const stdin = `a,b\n${"1,2\n".repeat(150_000)}1.5,x\n`;
    const { stderr } = await varve(["append", table, "-"], { stdin });
    expect(stderr).toContain('line 150002, column "b": "x" makes the column text');
    expect(await schemaOf(table)).toBe("a double, b string");
  });

  test("across files, in one commit", async () => {
    const table = newPath();
    const files = [
      fileWith("a.csv", "id,v\n1,1\n"),
      fileWith("b.jsonl", '{"id":2,"V":0.5,"w":true}'),
    ];
    await ok(["append", table, ...files]);
    expect(await schemaOf(table)).toBe("id long, v double, w boolean");
    expect(await ok(["history", table])).toHaveLength(1);
  });

  test("--schema fixes some, and --merge-schema adds them to a table", async () => {
    const table = await tableWith("id long");
    await ok(
      append(table, "id,Net Price,zip\n1,2.50,123\n", "--merge-schema", "--schema", "zip string"),
    );
    expect(await rowsIn(table)).toEqual([{ id: 1, Net_Price: 2.5, zip: "123" }]);
  });
});
