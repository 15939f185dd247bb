import { appendFileSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { fileWith, newPath, ok, refused, rowsIn, tableWith, varve } from "./support/varve.js";

const follow = (table, ...flags) => [
  "append",
  table,
  "-",
  "--follow",
  "--format",
  "jsonl",
  ...flags,
];

test.each([
  ["JSON Lines", '{"id":1}\n', '{"id":2}\n'],
  ["CSV", "id\n1\n", "2\n"],
])("commits %s while the input is still open", async (_, first, second) => {
  const table = await tableWith("id long");
  const stdin = new PassThrough();
  const running = varve(follow(table, "--max-delay", "1ms"), { stdin });
  stdin.write(first);
  while ((await rowsIn(table)).length === 0) await setTimeout(10);
  stdin.end(second);
  expect((await running).rows).toMatchObject([
    { version: 2, commits: 2, metrics: { rowsInserted: 2 } },
  ]);
});

test.each([
  ['{"id":1}\n{"id":"x"}\n{"id":3}\n', 2],
  ['{"id":1}\n{"id\n{"id":3}\n', 2],
  ["id\n1\nx\n3\n", 3],
  ["id\n1\n2,2\n3\n", 3],
])("a bad row in %j stops it, or goes to --rejects", async (stdin, line) => {
  const table = await tableWith("id long");
  const stopped = await varve(follow(table), { stdin });
  expect(stopped).toMatchObject({ code: 1, error: { details: { line } } });
  expect(stopped.rows).toMatchObject([{ metrics: { rowsInserted: 1 } }]);

  const rejects = newPath("rejects.jsonl");
  expect(await ok(follow(table, "--rejects", rejects), { stdin })).toMatchObject([
    { rowsRejected: 1 },
  ]);
  expect(JSON.parse(readFileSync(rejects, "utf8"))).toMatchObject({ line });
  expect(await rowsIn(table)).toEqual([{ id: 1 }, { id: 1 }, { id: 3 }]);
});

test("a failed commit ends it while no input is coming", async () => {
  const stdin = new PassThrough();
  stdin.write('{"id":null}\n');
  const command = follow(await tableWith("id long not null"), "--max-delay", "1ms");
  expect((await refused(command, { stdin })).code).toBe("CONSTRAINT_VIOLATION");
});

test("creates a missing table only from --schema", async () => {
  const [table, stdin] = [newPath(), '{"id":1}\n'];
  expect((await refused(follow(table), { stdin })).message).toContain("--schema");
  await ok(follow(table, "--schema", "id int"), { stdin });
  expect(await rowsIn(table)).toEqual([{ id: 1 }]);
});

/** Follows a file until the table has `count` rows, then interrupts the command. */
async function tailUntil(table, file, count, meanwhile = async () => {}, ...flags) {
  const stop = new AbortController();
  const args = ["append", table, file, "--follow", "--max-delay", "1ms", "--format", "jsonl"];
  let result;
  const running = varve([...args, ...flags], { signal: stop.signal }).then((r) => (result = r));
  const until = async (rows) => {
    while (!result && (await rowsIn(table)).length < rows) await setTimeout(20);
  };
  await meanwhile(until);
  await until(count);
  stop.abort();
  return running;
}
const idsIn = async (table) => (await rowsIn(table)).map(({ id }) => id);

test.each([
  ["events.jsonl", '{"id":1}\n{"id":2}\n{"id":3', '0}\n{"id":40}\n'],
  ["events.csv", "id\r\n1\r\n2\r\n3", "0\r\n40\r\n"],
])("resumes the growing file %s after its last whole line", async (name, first, second) => {
  const [table, file] = [await tableWith("id long"), fileWith(name, first)];
  await tailUntil(table, file, 2);
  expect(await idsIn(table)).toEqual([1, 2]);
  appendFileSync(file, second);
  await tailUntil(table, file, 4);
  expect(await idsIn(table)).toEqual([1, 2, 30, 40]);
});

test("follows a file through a rotation and a truncation", async () => {
  const [table, file] = [await tableWith("id long"), fileWith("events.csv", "id\n1\n")];
  await tailUntil(table, file, 5, async (until) => {
    await until(1);
    appendFileSync(file, "2");
    renameSync(file, `${file}.1`);
    writeFileSync(file, "id\n3\n");
    await until(3);
    writeFileSync(file, "id\n4\n5\n");
  });
  expect(await idsIn(table)).toEqual([1, 2, 3, 4, 5]);
});

test("refuses a file whose committed lines have changed", async () => {
  const [table, file] = [await tableWith("id long"), fileWith("events.csv", "id\n1\n2\n")];
  await tailUntil(table, file, 2);
  writeFileSync(file, "id\n1\n7\n8\n");
  expect((await tailUntil(table, file, 3)).error.code).toBe("TXN_MISMATCH");
  expect(await idsIn(table)).toEqual([1, 2]);
});

test("a resumed file rejects each bad row once, by its line", async () => {
  const table = await tableWith("id long");
  const [file, rejects] = [fileWith("a.jsonl", '{"id":1}\n{"id\n{"id":3}\n'), newPath("bad")];
  await tailUntil(table, file, 2, undefined, "--rejects", rejects);
  appendFileSync(file, '{"id":"x"}\n{"id":5}\n');
  await tailUntil(table, file, 3, undefined, "--rejects", rejects);
  const entries = readFileSync(rejects, "utf8").trim().split("\n");
  expect(entries.map((entry) => JSON.parse(entry).line)).toEqual([2, 4]);
});
