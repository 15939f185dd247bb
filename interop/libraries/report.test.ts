import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { Lake, Table } from "varve";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";
import { launchBrowser } from "../support/browser.js";
import { sampleLake, sampleTable } from "../support/sample-lake.js";

let browser;
beforeAll(async () => (browser = await launchBrowser()), 120_000);
afterAll(() => browser?.close());

/** Opens a lake's report, and checks that it loads nothing, raises no error and fits any screen. */
async function openReport(root) {
  const file = join(temporaryFolder(), "report.html");
  writeFileSync(file, (await new Lake(root).report()).html);
  const page = await browser.newPage({ offline: true });
  const [requests, complaints] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  await page.goto(pathToFileURL(file).href);
  for (const width of [360, 800, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
  }
  expect(requests).toEqual([pathToFileURL(file).href]);
  expect(complaints).toEqual([]);
  expect(await page.textContent("main")).not.toMatch(/NaN|undefined|Infinity/);
  return page;
}

const card = (page, title) => page.locator(`section:has(> h3:text-is("${title}"))`).innerText();

test("an empty lake says so, in light and in dark", async () => {
  const page = await openReport(temporaryFolder());
  expect(await page.innerText("h2")).toBe("No tables here");
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
});

test("a small lake and one of its tables show their charts and advice", async () => {
  const root = temporaryFolder();
  await sampleLake(root);
  const page = await openReport(root);
  expect(await card(page, "Growth")).toMatch(/grew by [\d.]+ GB in 6\d days/);
  expect(await card(page, "Partition skew")).toMatch(/web\/sessions\s+region=us\s+1\d×/);
  expect(await card(page, "Deleted rows")).toMatch(/sales\/customers.*\s+23%/);
  expect(await card(page, "Vacuum")).toContain("held by tag quarter-end");
  expect(await card(page, "Consumer lag")).toMatch(/search-index.*\s+\d days/);
  expect(await page.textContent(".advice")).toContain(`varve optimize ${join(root, "web/clicks")}`);
  const bars = await page.$$eval(".plot i", (all) => all.map((bar) => bar.offsetHeight));
  expect(new Set(bars).size).toBeGreaterThan(3);

  const table = await openReport(join(root, "web/sessions"));
  expect(await card(table, "Partition skew")).toContain("The largest of 5 partitions");
});

test("a large lake can be filtered and sorted, and names its damaged tables", async () => {
  const root = temporaryFolder();
  for (let index = 1; index <= 150; index++)
    sampleTable(join(root, `t${index}`), { days: 1, megabytes: index });
  writeFileSync(join(root, "t7/_delta_log/00000000000000000001.json"), "{");
  const page = await openReport(root);
  const names = () => page.locator("tbody tr:visible td:first-child").allInnerTexts();
  expect(await page.innerText(".failures")).toMatch(/t7\s+CORRUPT_LOG/);
  expect((await names()).slice(0, 2)).toEqual(["t150", "t149"]);
  await page.fill("input", "t15");
  await page.click("th >> text=Table");
  expect(await names()).toEqual(["t15", "t150"]);
});

test("names stay text on the page, and one word in its commands", async () => {
  const root = temporaryFolder();
  const names = [
    `<img src=x onerror="alert(1)"> & co`,
    "it's $(echo x);  `y`",
    "two\nlines\u202e\r",
    "w".repeat(200),
  ];
  for (const name of names) sampleTable(join(root, name), { days: 50, megabytes: 1 });
  const rows = ["</span><script>alert(1)</script>", "a", "b"].map((part, id) => ({
    part,
    text: "x".repeat(id ? 1 : 500),
  }));
  await Table.create(join(root, "parts"), { rows, partitionBy: ["part"] });
  mkdirSync(join(root, "<i>broken/_delta_log"), { recursive: true });
  writeFileSync(join(root, "<i>broken/_delta_log/00000000000000000000.json"), "<img src=x>");

  const page = await openReport(root);
  expect(await page.locator("img, main script, .failures i").count()).toBe(0);
  expect(await page.locator("td:first-child").allTextContents()).toContain(names[0]);
  expect(await card(page, "Partition skew")).toContain(rows[0].part);
  const commands = await page.locator(".advice li code").allTextContents();
  const script = `varve() { printf '%s\\0' "$2"; }\n${commands.join("\n")}`;
  const received = execFileSync("bash", ["-c", script], { encoding: "utf8" })
    .split("\0")
    .slice(0, -1);
  expect([...new Set(received)].sort()).toEqual(names.map((name) => join(root, name)).sort());
});
