import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { expect, test } from "@jest/globals";
import { newPath, ok, refused, tableWith, varve } from "./support/varve.js";

const ids = (rows) => rows.map(({ id }) => id);
const append = (table, ...rows) =>
  ok(["append", table, "-", "--merge-schema"], {
    stdin: rows.map((row) => JSON.stringify(row)).join("\n"),
  });
const env = { PATH: process.env.PATH };

function orders() {
  const rows = [1, 2, 3].map((id) => ({ id, v: "a" }));
  return tableWith("id int, v string", rows, "--property", "delta.enableChangeDataFeed=true");
}

test("prints a range, plain, paired or net", async () => {
  const table = await orders();
  await ok(["update", table, "--set", "v = 'b'", "--where", "id = 2"]);
  await ok(["delete", table, "--where", "id = 2"]);
  const changes = (...flags) => ok(["changes", table, ...flags]);
  const _commit_timestamp = expect.stringMatching(/^\d{4}-.*\.\d{6}Z$/);
  expect(await changes("--from-version", "2", "--to-version", "2")).toEqual([
    { id: 2, v: "a", _change_type: "update_preimage", _commit_version: 2, _commit_timestamp },
    { id: 2, v: "b", _change_type: "update_postimage", _commit_version: 2, _commit_timestamp },
  ]);
  expect(await changes("--from-version", "2", "--pair-by", "id", "--columns", "v")).toMatchObject([
    { v: "b", _change_type: "update", _before: { v: "a" } },
    { v: "b", _change_type: "delete", _before: null },
  ]);
  expect(ids(await changes("--from-time", "2001-01-01", "--net-by", "id"))).toEqual([1, 3]);
  expect(await refused(["changes", table, "--from-version", "0", "--appends-only"])).toMatchObject({
    code: "CHANGES_NOT_APPEND_ONLY",
    details: { resumeFrom: 3 },
  });
});

test("a consumer prints only what is new", async () => {
  const table = await orders();
  const positions = newPath("positions");
  const next = () => ok(["changes", table, "--consumer", "audit", "--positions", positions]);
  expect(ids(await next())).toEqual([1, 2, 3]);
  expect(await next()).toEqual([]);
  await append(table, { id: 4 });
  expect(ids(await next())).toEqual([4]);
  expect(existsSync(join(table, "_varve/consumers"))).toBe(false);
  expect(await ok(["consumers", table, "--positions", positions])).toMatchObject([
    { name: "audit", version: 2, lagVersions: 0, lagMs: 0 },
  ]);
});

test("CSV has one header, and another only when the columns change", async () => {
  const table = await orders();
  await append(table, { id: 4, extra: "x" });
  const flags = ["--from-version", "0", "--max-rows", "1", "--format", "csv"];
  const { stdout } = await varve(["changes", table, "--consumer", "csv", ...flags]);
  const firstCells = stdout
    .trim()
    .split("\n")
    .map((line) => line.split(",")[0]);
  expect(firstCells).toEqual(["id", "1", "2", "3", "id", "4"]);
});

test("a batch that a closed pipe did not take is not saved", async () => {
  const table = await orders();
  let writes = 0;
  const stdout = new Writable({
    write: (_chunk, _encoding, done) =>
      done(writes++ === 0 ? null : Object.assign(new Error("closed"), { code: "EPIPE" })),
  }).on("error", () => {});
  const command = ["changes", table, "--consumer", "head", "--max-rows", "1"];
  expect((await varve([...command, "--format", "jsonl"], { stdout })).code).toBe(0);
  expect(ids(await ok(command))).toEqual([2, 3]);
});

test("--exec saves a batch only once the command has taken it and succeeded", async () => {
  const table = await orders();
  const out = newPath("out.jsonl");
  const exec = (command) => [
    "changes",
    table,
    "--consumer",
    "sink",
    "--max-rows",
    "2",
    "--exec",
    command,
  ];
  const failure = await refused(exec(`[ "$VARVE_ROWS" = 2 ] || exit 7; cat >> "$OUT"`), {
    env: { ...env, OUT: out },
  });
  expect(failure).toMatchObject({ code: "COMMAND_FAILED", exitCode: 1 });
  expect(failure.message).toContain("exited with 7");
  expect((await varve(exec(`cat >> "$OUT"`), { env: { ...env, OUT: out } })).code).toBe(0);
  expect(
    ids(
      readFileSync(out, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ),
  ).toEqual([1, 2, 3]);

  await append(table, { id: 4, v: "x".repeat(2_000_000) });
  expect((await refused(exec("true"), { env })).message).toContain("did not read all");
  expect(await ok(["consumers", table])).toMatchObject([{ lagVersions: 1 }]);
});

test("--follow keeps going, and ends cleanly on a signal", async () => {
  const table = await orders();
  const stop = new AbortController();
  const seen = [];
  const stdout = new Writable({
    write(chunk, _encoding, done) {
      if (seen.push(String(chunk)) === 2) stop.abort("SIGINT");
      (seen.length === 1 ? append(table, { id: 4 }) : Promise.resolve()).then(() => done(), done);
    },
  });
  const command = ["changes", table, "--consumer", "tail"];
  const result = await varve([...command, "--follow", "-f", "jsonl"], {
    stdout,
    signal: stop.signal,
  });
  expect([result.code, JSON.parse(seen[1]).id]).toEqual([0, 4]);
  expect(await ok(command)).toEqual([]);
});

test("consumers shows lag, fails past --max-lag, resets and drops", async () => {
  const table = await orders();
  await ok(["changes", table, "--consumer", "search", "--from", "latest", "--expires-after", "7d"]);
  await ok(["consumers", table, "--max-lag", "0"]);
  await append(table, { id: 4 });
  await ok(["consumers", table, "--max-lag", "1h"]);
  expect(await refused(["consumers", table, "--max-lag", "0"])).toMatchObject({
    code: "CONSUMER_LAGGING",
    exitCode: 1,
    details: { consumers: ["search"] },
  });
  expect((await varve(["consumers", table])).stdout).toMatch(/search\W+after version 1\W+1/);

  await ok(["consumers", table, "--reset", "search", "--from-version", "0"]);
  expect(ids(await ok(["changes", table, "--consumer", "search"]))).toEqual([1, 2, 3, 4]);
  await ok(["consumers", table, "--drop", "search", "--dry-run"]);
  await ok(["consumers", table, "--drop", "search"]);
  expect(await ok(["consumers", table])).toEqual([]);
  expect((await refused(["consumers", table, "--drop", "search"])).code).toBe("CONSUMER_NOT_FOUND");
});

test.each(
  [
    ["changes"],
    ["changes", "--from-version", "0", "--follow"],
    ["changes", "--from", "latest"],
    ["changes", "--consumer", "a", "--to-version", "1"],
    ["changes", "--consumer", "a", "--output", "out.csv"],
    ["changes", "--consumer", "a", "--format", "parquet"],
    ["consumers", "--from-version", "0"],
  ].map((words) => [words]),
)("%j is wrong usage, and registers nothing", async ([command, ...flags]) => {
  const table = await orders();
  expect((await varve([command, table, ...flags])).code).toBe(2);
  expect(await ok(["consumers", table])).toEqual([]);
});
