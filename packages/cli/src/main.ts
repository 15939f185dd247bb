#!/usr/bin/env node
import { fstatSync } from "node:fs";
import { constants } from "node:os";
import { setFlagsFromString } from "node:v8";
import { reportFailure } from "./framework/failure.js";
import type { Io } from "./framework/io.js";
import { run } from "./program.js";

// V8 counts the bytes of columns against a small heap, and would otherwise collect all the time.
setFlagsFromString("--heap-growing-percent=300");

const interruption = new AbortController();
const argv = process.argv.slice(2);
const io: Io = {
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  get stdoutIsPipe() {
    const stats = fstatSync(process.stdout.fd);
    return stats.isFIFO() || stats.isSocket();
  },
  stderr: process.stderr,
  env: process.env,
  signal: interruption.signal,
};

for (const name of ["SIGINT", "SIGTERM"] as const) {
  process.on(name, () => {
    // The first signal asks for a clean stop. A second exits at once, which atomic commits allow.
    if (interruption.signal.aborted) process.exit(128 + constants.signals[name]);
    interruption.abort(name);
  });
}

// Each write gets its error by callback. Without a listener, a closed pipe would crash the process.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
process.on("uncaughtException", (error) => process.exit(reportFailure(error, io, argv)));

process.exitCode = await run(argv, io);
