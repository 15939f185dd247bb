import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "@jest/globals";
import { diskTable, rowsOf } from "../../core/test/support/tables.js";

const KILLS = 6;
/** No multiple of a line's length, so that the file mostly ends in the middle of one. */
const BYTES_PER_WRITE = 97;

test("append --follow lands each line of a growing file once, however it is killed", async () => {
  const table = await diskTable({ schema: "id int" });
  const file = `${table.path}.jsonl`;
  writeFileSync(file, "");
  let [lines, unwritten] = [0, ""];
  const growing = setInterval(() => {
    while (unwritten.length < BYTES_PER_WRITE) unwritten += `{"id":${lines++}}\n`;
    appendFileSync(file, unwritten.slice(0, BYTES_PER_WRITE));
    unwritten = unwritten.slice(BYTES_PER_WRITE);
  }, 10).unref();

  async function followUntil(rows, delayMs) {
    const args = ["append", table.path, file, "--follow", "--max-delay", "5ms"];
    const child = spawn(process.execPath, ["dist/cli/src/main.js", ...args]);
    const exited = once(child, "exit");
    while (child.exitCode === null && (await table.scan().count()) < rows) await sleep(50);
    await sleep(delayMs);
    child.kill("SIGKILL");
    expect(await exited).toEqual([null, "SIGKILL"]);
  }
  for (let kill = 0; kill < KILLS; kill++) {
    await followUntil((await table.scan().count()) + 1, 23 * kill);
  }
  clearInterval(growing);
  appendFileSync(file, unwritten);
  await followUntil(lines, 200);
  expect((await rowsOf(table)).map(({ id }) => id)).toEqual([...new Array(lines).keys()]);
});
