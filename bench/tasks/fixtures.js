/** Untimed work, which has a process of its own so that the runner stays small. */
import { createReadStream, createWriteStream, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { RecordBatchReader, RecordBatchStreamWriter } from "apache-arrow";
import { Table } from "varve";
import { digest } from "../data/digest.js";
import { addAction, writeLog } from "../data/made-up-log.js";
import { batchesOf } from "../data/tables.js";

const LONG_AGO = new Date("2025-01-01");

const adds = (count) => Array.from({ length: count }, (_, file) => ({ add: addAction(file) }));

export function writeInput({ path, range }) {
  const stream = RecordBatchStreamWriter.writeAll(batchesOf(range)).toNodeStream();
  return () => pipeline(stream, createWriteStream(path));
}

export function digestFile({ path }) {
  return async () => ({
    facts: { digest: await digest(await RecordBatchReader.from(createReadStream(path))) },
  });
}

export function logOfFiles({ table, files }) {
  return () => writeLog(table, [adds(files)]);
}

export function logOfCommits({ table, commits }) {
  return () =>
    writeLog(
      table,
      adds(commits).map((add) => [add]),
    );
}

/** Every second file was removed long ago. All are on disk, and empty. */
export function tableToVacuum({ table, files }) {
  return () => {
    const added = adds(files);
    for (const { add } of added) {
      const path = join(table, add.path);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, "");
      utimesSync(path, LONG_AGO, LONG_AGO);
    }
    const removed = added
      .filter((_, file) => file % 2 === 0)
      .map(({ add }) => ({
        remove: { path: add.path, deletionTimestamp: LONG_AGO.getTime(), dataChange: true },
      }));
    writeLog(table, [added, removed]);
    for (const version of ["0", "1"]) {
      const commit = join(table, "_delta_log", `${version.padStart(20, "0")}.json`);
      utimesSync(commit, LONG_AGO, LONG_AGO);
    }
  };
}

export function deleteRows({ table, where }) {
  return async () => void (await (await Table.open(table)).delete({ where }));
}
