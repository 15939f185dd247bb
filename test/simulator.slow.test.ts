/** The simulator is only worth its time if it finds real bugs, and can replay what it found. */
import { execFile } from "node:child_process";
import { expect, test } from "@jest/globals";
import { KNOWN_BUGS } from "../simulator/known-bugs.js";

const TIMEOUT_MS = 600_000;

function simulate(...options) {
  return new Promise((resolve) =>
    execFile(process.execPath, ["simulator/run.js", ...options], (error, stdout, stderr) =>
      resolve({ hasPassed: !error, output: stdout + stderr }),
    ),
  );
}

test.each(Object.keys(KNOWN_BUGS))(
  "it finds the bug %s, in a seed that passes without the bug",
  async (bug) => {
    const { hasPassed, output } = await simulate("--put-back", bug, "--seeds", "400");
    expect(hasPassed).toBe(false);
    const replay = /--seed \d+ --kind \S+/.exec(output)?.[0].split(" ");
    expect({ output, replay }).toMatchObject({ replay: expect.any(Array) });
    expect(await simulate(...replay)).toMatchObject({ hasPassed: true });
  },
  TIMEOUT_MS,
);

test(
  "a seed runs the same way alone as after other seeds",
  async () => {
    const digestOf = async (...options) =>
      /Seed 4 has the digest (\w+)/.exec((await simulate("--digests", ...options)).output)[1];
    expect(await digestOf("--seed", "4")).toBe(await digestOf("--seeds", "4"));
  },
  TIMEOUT_MS,
);
