import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { diskTable, temporaryFolder } from "../../packages/core/test/support/tables.js";
import { sortRows, startPython } from "../support/python.js";

let python;
beforeAll(async () => void (python = await startPython()), 600_000);
afterAll(() => python?.close());

const READ = {
  delta: "result = delta_rows(path)",
  iceberg: "result = rows(iceberg_table(path).scan().to_arrow())",
};
const peerRows = async (format, path) => sortRows(await python.run(READ[format], { path }));

const SCHEMA = "id long, city string, price decimal(9,2), at timestamp, tags array<string>";
const rows = (first) =>
  ["Oslo", "a b/é", null, "Oslo"].map((city, at) => ({
    ...{ id: first + at, city, price: `${at}.25` },
    ...{ at: "2026-01-31T12:00:00.000001Z", tags: at ? ["x", null] : null },
  }));
const SOURCES = {
  delta: { properties: { "delta.enableDeletionVectors": "true" } },
  iceberg: { format: "iceberg" },
};

test.each([
  ["delta", "delta"],
  ["delta", "iceberg"],
  ["iceberg", "delta"],
  ["iceberg", "iceberg"],
])(
  "peers read a copy from %s to %s as they read its source, also after erase",
  async (from, format) => {
    const source = await diskTable({ schema: SCHEMA, partitionBy: ["city"], ...SOURCES[from] });
    const target = join(temporaryFolder(), "copy");
    let expected;
    for (const change of [
      () => source.append(rows(0)),
      () => source.delete({ where: "id = 0" }),
      () => source.alter({ addColumns: ["note string"] }).then(() => source.append(rows(10))),
      () => source.erase({ where: "city = 'a b/é'" }),
    ]) {
      await change();
      await source.copyTo(target, { format });
      expected = await peerRows(from, source.path);
      expect(await peerRows(format, target)).toEqual(expected);
    }
    rmSync(source.path, { recursive: true });
    expect(expected).toHaveLength(5);
    expect(await peerRows(format, target)).toEqual(expected);
  },
);

test("a copy whose process is killed resumes", async () => {
  const many = Array.from({ length: 100 }, (_, id) => ({ id, part: id }));
  const source = await diskTable({ schema: "id int, part int", partitionBy: ["part"], rows: many });
  const target = join(temporaryFolder(), "copy");
  const child = spawn(process.execPath, ["dist/cli/src/main.js", "copy", source.path, target]);
  const exited = once(child, "exit");
  const journal = join(target, "_varve/copy");
  const hasRecord = () =>
    existsSync(journal) && readdirSync(journal).some((name) => /^c.*json$/.test(name));
  while (child.exitCode === null && !hasRecord()) await sleep(2);
  child.kill("SIGKILL");
  await exited;
  const { filesResumed, filesCopied } = (await source.copyTo(target)).metrics;
  expect(filesResumed).toBeGreaterThan(0);
  expect(filesResumed + filesCopied).toBe(100);
  expect(await peerRows("delta", target)).toEqual(await peerRows("delta", source.path));
});
