import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, test } from "@jest/globals";
import { temporaryFolder } from "../../core/test/support/tables.js";
import { newPath, ok, rowsIn, tableWith } from "./support/varve.js";

const MAIN = fileURLToPath(new URL("../../../dist/cli/src/main.js", import.meta.url));

function start(args, nodeFlags = []) {
  const child = spawn(process.execPath, [...nodeFlags, MAIN, ...args]);
  const ended = Promise.all([once(child, "exit"), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stderr]) => ({ code, stderr })) };
}

/** More than a pipe holds, so that once it is written the command is running and has read some. */
const fill = (child, line) =>
  new Promise((resolve) => child.stdin.write(line.repeat(100_000), resolve));

test("--version and --help load nothing of the library", async () => {
  const hook = `export function resolve(name, context, next) {
    if (name.startsWith("#core")) throw new Error("loaded " + name);
    return next(name, context);
  }`;
  const url = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
  const register = `import { register } from "node:module"; register(${JSON.stringify(url(hook))});`;
  const { version } = JSON.parse(
    readFileSync(new URL("../../../package.json", import.meta.url), "utf8"),
  );
  for (const [flag, expected] of [
    ["--help", "Exit codes"],
    ["--version", version],
  ]) {
    const { child, ended } = start([flag], ["--import", url(register)]);
    expect(await text(child.stdout)).toContain(expected);
    expect(await ended).toEqual({ code: 0, stderr: "" });
  }
});

test("is quiet when its reader goes away", async () => {
  const table = newPath();
  await ok(["append", table, "-"], { stdin: `id\n${"123456789\n".repeat(100_000)}` });
  const { child, ended } = start(["scan", table, "--format", "jsonl"]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await ended).toEqual({ code: 0, stderr: "" });
});

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
])("%s stops an append, and leaves nothing behind", async (signal, code) => {
  const [table, temporary] = [await tableWith("id long"), temporaryFolder()];
  const { child, ended } = start(["append", table, "-", "--merge-schema", "--temp-dir", temporary]);
  await fill(child, '{"id":1}\n');
  child.kill(signal);
  expect(await ended).toEqual({ code, stderr: expect.stringMatching(/^varve: .*\[ABORTED\]\n$/) });
  expect(await rowsIn(table)).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
});

test("Ctrl-C makes a follower commit what it has taken", async () => {
  const table = await tableWith("id long");
  const flags = ["--follow", "--max-delay", "1h", "--max-rows", "1000000", "--format", "jsonl"];
  const { child, ended } = start(["append", table, "-", ...flags]);
  await fill(child, '{"id":1}\n');
  child.kill("SIGINT");
  const { metrics } = JSON.parse(await text(child.stdout));
  expect(await ended).toEqual({ code: 0, stderr: "" });
  expect(metrics.rowsInserted).toBeGreaterThan(0);
  expect(await ok(["scan", table, "--count"])).toEqual([{ count: metrics.rowsInserted }]);
});
