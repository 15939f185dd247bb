import { text } from "node:stream/consumers";
import { expect, test } from "@jest/globals";
import { fromFiles } from "varve";
import { failureOf, memoryTable } from "../support/tables.js";
import { load, named, refusal } from "./support.js";

test.each([
  ["lists of ids", 'n,v\n1,"410,411"\n2,"500,617,712"\n3,88\n', ["410,411", "500,617,712", "88"]],
  ["lists of two", 'n,v\n1,"3,4"\n2,"15,16"\n', ["3,4", "15,16"]],
  ["lists between semicolons", "n;v\n1;410,411\n2;500,617,712\n", ["410,411", "500,617,712"]],
  ["lists with spaces", "n,v\n1,410 411\n", ["410 411"]],
  ["lists by their heading", "n;partIds\n1;3,14\n", ["3,14"]],
  ["thousands", 'n,v\n1,"1,204.50"\n2,"410,411"\n', [1204.5, 410411]],
  ["millions", 'n,v\n1,"1,204,500"\n2,"410,411"\n', [1204500, 410411]],
  ["quoted decimal commas", 'n,v\n1,"3,4"\n2,"0,5"\n', [3.4, 0.5]],
  ["decimal commas", "n;v\n1;3,4\n", [3.4]],
  ["three decimals", "n,v\n1,1.250\n2,12.500\n", [1.25, 12.5]],
  ["three decimals between tabs", "n\tv\n1\t1.250\n2\t0.500\n", [1.25, 0.5]],
  ["measurements with exponents", "n,v\n1,6.02214E+23\n2,0.5\n", [6.02214e23, 0.5]],
  ["a row that is merely named Total", "n,firm,v\n1,Eni,70\n2,BP,20\n3,Total,55\n", [70, 20, 55]],
  ["a sum by chance", "firm,v\na,5\nb,7\nc,12\n", [5, 7, 12]],
  ["inch marks", 'n\tv\n1\t2" nail\n2\t"Best" glue\n', ['2" nail', '"Best" glue']],
  ["an address of two lines", 'n,v\n1,"Elm St\nSalem, OR"\n', ["Elm St\nSalem, OR"]],
  ["two lines between tabs", 'n\tv\n1\t"a\nb"\n', ["a\nb"]],
  ["Python's numbers", '{"v": NaN}\n{"v": -Infinity}\n{"v": 1.5}\n', ["NaN", "-Infinity", 1.5]],
  ["them nested", '[{"v": {"a": [NaN], "s": "a, NaN"}}]\n', [{ a: ["NaN"], s: "a, NaN" }]],
  ["a long number in an array", '[{"v": 0.12345678901234567891}]\n', ["0.12345678901234567891"]],
  ["a key named __proto__", '[{"v": {"__proto__": 1}}]\n', [JSON.parse('{"__proto__": 1}')]],
])("reads %s", async (_, content, values) => {
  expect((await load(content)).last).toEqual(values);
});

test.each([
  ['n,v\n1,"3,14"\n', /could be a list/, { decimal: "," }, [3.14]],
  ["n\tv\n1\t3.400\n2\t75\n", /thousands separator/, { decimal: "," }, [3400, 75]],
  ["n,v\n1,3.400\n2,75\n", /thousands separator/, { decimal: "." }, [3.4, 75]],
  ["n,v\n1,9.87654E+17\n2,31\n", /has rounded it/, { schema: "v double" }, [9.87654e17, 31]],
  ["n;v\n1;9,87654E+17\n", /has rounded it/, { schema: "v string" }, ["9,87654E+17"]],
  ["n,Due Date\n1,46053\n", /day number/, { schema: "`Due Date` int" }, [46053]],
  ["k,v\na,7\nb,8\nGrand total:,15\n", /line 4: .*total/, { skipFooter: 1 }, [7, 8]],
  ["k;v\na;1,5\nb;2,25\nИтого;3,75\n", /total/, { skipFooter: 0 }, [1.5, 2.25, 3.75]],
  ["k,v\na,70\nb,80\n,150\n", /total/, { skipFooter: 1 }, [70, 80]],
  ["k,v\na,70\nb,80\nc,90\nJumla,240\n", /total/, { skipFooter: 1 }, [70, 80, 90]],
  ['k\tv\na\t"x\nb\ty"\n', /closes on line 3/, { quote: "none" }, ['"x', 'y"']],
  ['n,v\n1,"x\n2,y"\n', /closes on line 3/, { quote: "double" }, ["x\n2,y"]],
  ['n\tv\n1\t"x\n2\ty\n', /`quote: "none"`/, { quote: "none" }, ['"x', "y"]],
  ["Item,,Size\nn,k,v\n1,a,5\n", /second row of column names/, { headerLine: 2 }, [5]],
  ["n,v\n,kg\n1,5\n", /nothing but units/, { headerLine: 1 }, ["kg", "5"]],
])("refuses %j until an option settles it", async (content, message, options, values) => {
  expect(await refusal(content)).toMatch(message);
  expect((await load(content, options)).last).toEqual(values);
});

test.each([
  ["v\n00501\n", "v long", /leading zero/],
  ["v\n+4930123456\n", "v double", /leading plus/],
  ['{"v":{"zip":["00501"]}}\n', "v struct<zip: array<long>>", /leading zero/],
  ["v\n9E+17\n", "v decimal(20,0)", /has rounded it/],
  ["v\n2026-01-31 09:30+01:00\n", "v timestamp_ntz", /has a zone/],
  ["```csv\nv\n1\n```\n", "v long", /code fence/],
  ['{"v":1}\n// done\n', "v long", /line 2: .*no comments/],
  ['{"v":1,\n}\n', "v long", /line 2: .*comma/],
  ['[\r\n{"v":1\n},\n\n{"v":2 "w":3}]\n', "v long", /line 5: .*"w" is out of place/],
  ["{'v':1}\n", "v long", /double quotes/],
])("refuses %j for %s", async (content, into, message) => {
  expect(await refusal(content, { into })).toMatch(message);
});

test("a padded number is read once its type is confirmed", async () => {
  expect((await load("v\n007\n", { into: "v int", schema: "v int" })).last).toEqual([7]);
});

test.each([
  ["2026-05-04 07:15:00", "timestamp_ntz"],
  ["31.05.2026 7:15 PM", "timestamp_ntz"],
  ["2026-05-04T07:15:00Z", "timestamp"],
  ["31.05.2026 07:15 -0500", "timestamp"],
])("%s makes a %s", async (value, type) => {
  expect((await load(`v\n${value}\n`)).schema).toBe(`v ${type}`);
});

test("a heading keeps its spaces wherever the table can have them", async () => {
  const content = "id,Unit Price\n1,2\n";
  const created = await load(content);
  expect(created.rows).toEqual([{ id: 1, "Unit Price": 2 }]);
  expect(created.properties["delta.columnMapping.mode"]).toBe("name");
  expect((await load("id\n1\n")).properties).not.toHaveProperty(["delta.columnMapping.mode"]);
  const added = (format) =>
    load(content, { into: "id long", write: { format, mergeSchema: true } });
  expect((await added("iceberg")).rows).toEqual(created.rows);
  expect((await added("delta")).rows).toEqual([{ id: 1, Unit_Price: 2 }]);
});

test.each([true, false])("CSV loads back equal with escapeFormulas %s", async (escapeFormulas) => {
  const texts = ["=1+1", "+A1", "-5", "@SUM(A1)", "'=x", "''-x", "'tis", " =x", "\tx"];
  const rows = texts.map((s) => ({ d: -Infinity, "=s": s }));
  const table = await memoryTable({ schema: "d double, `=s` string", rows });
  const csv = await text(table.scan().encode("csv", { escapeFormulas }));
  expect(/,[=+@-]/.test(csv)).toBe(!escapeFormulas);
  const loaded = await load(csv, { escapeFormulas });
  expect(loaded).toMatchObject({ schema: "d double, `=s` string", last: texts });
});

test("an empty file neither empties a table nor hides a wrong key", async () => {
  const table = await memoryTable({ schema: "id long", rows: [{ id: 1 }] });
  const files = [named("a.jsonl", '{"id":2}'), named("b.jsonl", "\n")];
  expect((await failureOf(table.overwrite(fromFiles(files)))).message).toMatch(
    /b.jsonl: It is empty/,
  );
  const merging = table.upsert(fromFiles(named("c.csv", "id\n")), { on: ["idd"] });
  expect((await failureOf(merging)).message).toContain("idd");
  expect(await table.scan().toArray()).toEqual([{ id: 1n }]);
});
