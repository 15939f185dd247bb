import { describe, expect, test } from "@jest/globals";
import { seededRandom } from "../support/random.js";
import { failureOf, memoryTable } from "../support/tables.js";
import { idsOf, pathsOf, putFile, rows, SCHEMA, VECTORS } from "./support.js";

const bytesOf = async (table, path) =>
  Buffer.from((await table.storage.get(`table/${path}`)).bytes);
const read = async (table) => idsOf(await table.reopen());

function flipped(bytes, bit) {
  const copy = Buffer.from(bytes);
  copy[bit >> 3] ^= 1 << (bit & 7);
  return copy;
}

/** The table's handle is open before the damage, as that of a running program is. */
async function expectNoticed(table, path, code) {
  expect(await failureOf(read(table))).toMatchObject({ code, details: { path } });
  const { ok, faults } = await table.verify({ deep: true });
  expect(ok).toBe(false);
  expect(faults[0]).toMatchObject({ kind: "log", path });
}

describe("the last commit of a Delta table", () => {
  const path = `_delta_log/${"2".padStart(20, "0")}.json`;
  async function deltaTable() {
    const table = await memoryTable({ schema: SCHEMA, properties: VECTORS });
    await table.append(rows(1, 2, 3));
    await table.upsert([{ id: 3, name: "new" }, ...rows(4)], { on: ["id"] });
    return [table, await bytesOf(table, path)];
  }

  test("is refused when it is cut at the end of any line", async () => {
    const [table, bytes] = await deltaTable();
    const lines = bytes.toString().trimEnd().split("\n");
    expect(lines.length).toBeGreaterThan(2);
    for (let kept = 1; kept < lines.length; kept++) {
      for (const end of ["", "\n"]) {
        await putFile(table, path, lines.slice(0, kept).join("\n") + end);
        await expectNoticed(table, path, "CORRUPT_LOG");
      }
    }
  });

  test("is refused when a bit of its actions is flipped", async () => {
    const [table, bytes] = await deltaTable();
    const random = seededRandom(1);
    const start = bytes.indexOf("\n") + 1;
    for (let run = 0; run < 100; run++) {
      const bit = start * 8 + random.below((bytes.length - 1 - start) * 8);
      await putFile(table, path, flipped(bytes, bit));
      await expectNoticed(table, path, "CORRUPT_LOG");
    }
  });

  test.each([
    ["Windows line ends", (text) => text.replaceAll("\n", "\r\n")],
    ["no last line end", (text) => text.trimEnd()],
    ["a byte order mark and blank lines", (text) => `\ufeff${text.replaceAll("\n", "\n\n")}`],
    ["an edit, once its checksum is removed", (text) => text.replace(/,"varveChecksum":"\w+"/, "")],
  ])("is still read with %s", async (_, change) => {
    const [table, bytes] = await deltaTable();
    await putFile(table, path, change(bytes.toString()));
    expect(await read(table)).toEqual([1, 2, 3, 4]);
  });
});

test("a flipped bit in any manifest or manifest list is refused, and verify names it", async () => {
  const table = await memoryTable({ schema: SCHEMA, format: "iceberg", rows: rows(1, 2, 3) });
  await table.delete({ where: "id = 2" });
  const { snapshotId } = await table.snapshot();
  const paths = await pathsOf(table, new RegExp(`m0\\.avro$|snap-${snapshotId}`));
  expect(paths).toHaveLength(3);
  const random = seededRandom(2);
  for (const path of paths) {
    const bytes = await bytesOf(table, path);
    for (let run = 0; run < 60; run++) {
      // Most of the file is its header, so half of the flips aim at the entries.
      const span = run % 2 ? bytes.length : 150;
      await putFile(table, path, flipped(bytes, bytes.length * 8 - 1 - random.below(span * 8)));
      await expectNoticed(table, path, "CORRUPT_FILE");
    }
    await putFile(table, path, bytes);
  }
  expect(await read(table)).toEqual([1, 3]);
});
