import { expect, test } from "@jest/globals";
import { load, refusal } from "./support.js";
import { workbook } from "./workbook.js";

const withCell = (cell, options) =>
  workbook(
    {
      Rows: [
        ["n", "v"],
        [1, cell],
      ],
    },
    options,
  );

test.each([
  ["string", "10115", "10115"],
  ["string", "'=1", "'=1"],
  ["string", "a_x000D_b", "a\rb"],
  ["string", { value: 501, format: "00000" }, "00501"],
  ["string", { value: 1234567, format: "000-00-0000" }, "001-23-4567"],
  ["string", { value: 1234567890, format: "000\\.000\\.000\\-00" }, "012.345.678-90"],
  ["string", { value: 612345678, format: '0#" "##" "##" "##" "##' }, "06 12 34 56 78"],
  ["string", { value: 42, format: '[Blue]"ID;"0000_)' }, "ID;0042"],
  ["string", { value: 123456, format: "00-00" }, "1234-56"],
  ["string", { value: 301234, format: '"0"#' }, "0301234"],
  ["string", { value: 501, format: "[<=99999]00000;00000-0000" }, "00501"],
  ["string", { value: 5011234, format: "[<=99999]00000;00000-0000" }, "00501-1234"],
  ["long", { value: 1234, format: '#\\ ##0\\ "€"' }, 1234],
  ["long", { value: 5, format: "00.00" }, 5],
  ["long", { value: 5, format: "0,000" }, 5],
  ["string", { value: 0.40625, format: "h:mm AM/PM" }, "09:45:00"],
  ["string", { value: 1.5, format: "[h]:mm" }, "36:00:00"],
  ["string", { value: 0.0625, format: "[mm]" }, "01:30:00"],
  ["string", { xml: 't="str"><f>A1</f><v>a_x000D_b</v>' }, "a\rb"],
  [
    "string",
    { xml: 't="inlineStr"><is><r><t>a</t></r><r><t>b</t></r><rPh><t>x</t></rPh></is>' },
    "ab",
  ],
  ["double", 1.234, 1.234],
  ["double", { value: 2.5, format: '0.0 "days";[Red]-0.0' }, 2.5],
  ["long", { xml: "><f>1+1</f><v>2</v>" }, 2],
  ["boolean", true, true],
  ["date", { value: 46053, format: "[$-407]dd/mm/yy" }, "2026-01-31"],
  [
    "timestamp_ntz",
    { value: 46053.395833333336, format: "m/d/yy h:mm" },
    "2026-01-31T09:30:00.000000",
  ],
])("a %s from %j", async (type, cell, value) => {
  expect(await load(withCell(cell))).toMatchObject({ schema: `n long, v ${type}`, last: [value] });
});

test("dates may count from 1904", async () => {
  const content = withCell({ value: 44591, format: "d-mmm-yy" }, { date1904: true });
  expect((await load(content)).last).toEqual(["2026-01-31"]);
});

test("the noise of a formula fits a decimal column", async () => {
  expect((await load(withCell(19.9 * 3), { into: "n long, v decimal(9,2)" })).last).toEqual([
    "59.70",
  ]);
});

test.each([
  [{ xml: "><f>1+1</f><v/>" }, /line 2: .*no saved result/],
  [{ xml: 't="e"><v>#DIV/0!</v>' }, /line 2, column "v": "#DIV\/0!"/],
  [1234567890123450, /has rounded it/],
])("refuses %j", async (cell, message) => {
  expect(await refusal(withCell(cell), { into: "n long, v long" })).toMatch(message);
});

test("one sheet is read, below its title", async () => {
  const Orders = [["Orders"], [], ["n", "k", "v"], [1, null, 5], [], [2, "a"]];
  expect((await load(workbook({ Blank: [], Orders }))).last).toEqual([5, null]);
  const two = workbook({ Notes: [["Hello"]], Orders });
  expect(await refusal(two)).toMatch(/"Notes", "Orders" with `sheet`/);
  expect(await refusal(two, { sheet: "Order" })).toMatch(/no sheet "Order"/);
  expect((await load(two, { sheet: "orders" })).last).toEqual([5, null]);
});
