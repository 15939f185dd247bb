import { pbkdf2 } from "node:crypto";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";
import { configure, MemoryStore, settings, Table } from "varve";
import { sql } from "varve/sql";
import { failureOf, temporaryFolder } from "../support/tables.js";

const FILES = 4;
const ROWS = 3000;

/** A table whose data files are read only after `beforeRead`. */
async function remoteTable(beforeRead) {
  const storage = new MemoryStore();
  const writer = await Table.create("memory:///t", { schema: "id int, note string", storage });
  for (let file = 0; file < FILES; file++) {
    const ids = Array.from({ length: ROWS }, (_, row) => 1 + file * ROWS + row);
    await writer.append(ids.map((id) => ({ id, note: id % 7 ? "é".repeat(id % 20) : null })));
  }
  for (const method of ["get", "getRange"]) {
    const read = storage[method].bind(storage);
    storage[method] = async (path, ...rest) => {
      if (path.endsWith(".parquet")) await beforeRead(path);
      return read(path, ...rest);
    };
  }
  const options = { tables: { t: "memory:///t" }, storage };
  return { writer, rows: async (text) => (await sql(text, options)).toArray() };
}

test("LIMIT reads one file, and no query needs a temporary folder", async () => {
  const opened = new Set();
  const { rows, writer } = await remoteTable((path) => opened.add(path));
  const { tempDir } = settings();
  configure({ tempDir: join(temporaryFolder(), "absent", "too") });
  try {
    expect(await rows("SELECT * FROM t LIMIT 10")).toHaveLength(10);
    expect(opened.size).toBe(1);
    expect(await rows("SELECT * FROM t")).toEqual(await writer.scan().toArray());
  } finally {
    configure({ tempDir });
  }
});

test("queries that wait for a slow store see only its rows, and leave it a thread", async () => {
  // Like a look-up of a host's name, this needs a thread of Node's pool.
  const { rows } = await remoteTable(() => promisify(pbkdf2)("", "", 2000, 8, "sha256"));
  const query = `SELECT count(*) AS n FROM t a JOIN t b USING (id)
    WHERE 1 / coalesce(a.id, 0) > 0 AND nvl(b.note, '') <> 'x'`;
  const answers = await Promise.all(Array.from({ length: 6 }, () => rows(query)));
  expect(answers.flat()).toEqual(Array(6).fill({ n: BigInt(FILES * ROWS) }));
});

test("a read that fails fails the query with its own error", async () => {
  const { rows, writer } = await remoteTable(() => undefined);
  const { path } = (await writer.files()).at(-1);
  await writer.context.format.folder.delete([path]);
  for (const query of ["FROM t", "SELECT sum(id) FROM t"])
    expect((await failureOf(rows(query))).code).toBe("FILE_NOT_FOUND");
});
