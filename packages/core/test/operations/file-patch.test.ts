import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { configure, expr } from "varve";
import { openParquet } from "../../src/parquet/parquet-file.js";
import { memoryTable } from "../support/tables.js";

const SCHEMA = "id int, day int, count long, text string, tags array<int>";
const COUNT = 12_000;
const noise = (id) =>
  Array.from({ length: 16 }, (_, i) => Math.sin(16 * id + i).toString(36)).join("");
const ROWS = Array.from({ length: COUNT }, (_, id) => ({
  id,
  day: 1,
  count: id % 7 ? BigInt(id) : null,
  text: id % 11 ? noise(id) : null,
  tags: id % 3 ? [id] : null,
}));

const asLines = (rows) =>
  rows.map((row) => `${row.id} ${row.day} ${row.count} ${row.text} ${row.tags}`).join("\n");

/** Each column chunk of the table's largest file, by row group. */
async function chunksOf(table) {
  const [{ path }] = (await table.files()).toSorted((a, b) => b.size - a.size);
  const { footer } = await openParquet(table.storage, `table/${path}`);
  return footer.groups.map(({ chunks }) => chunks.map(({ codec }) => codec));
}

// Row groups are then of 1 MiB.
beforeEach(() => configure({ memoryLimit: 32 * 2 ** 20 }));
afterEach(() => configure({ memoryLimit: undefined }));

const [GZIP, UNCOMPRESSED] = [2, 0];

describe.each([
  [
    "Delta",
    { properties: { "delta.enableChangeDataFeed": "true" } },
    "delta.parquet.compression.codec",
  ],
  ["Iceberg V1", { format: "iceberg", formatVersion: 1 }, "write.parquet.compression-codec"],
])("a large file of %s", (_, flavour, codecProperty) => {
  /** Whatever is encoded after this has another codec than what is copied. */
  async function largeTable() {
    const properties = { ...flavour.properties, [codecProperty]: "uncompressed" };
    const table = await memoryTable({
      schema: SCHEMA,
      ...flavour,
      properties,
      partitionBy: ["day"],
    });
    await table.append(
      (function* () {
        for (let start = 0; start < COUNT; start += 1000) yield ROWS.slice(start, start + 1000);
      })(),
    );
    await table.alter({ properties: { [codecProperty]: "gzip" } });
    return table;
  }

  test("keeps the chunks that an update leaves alone, and its rows' order", async () => {
    const table = await largeTable();
    const set = { count: expr`if(id = 7, -1, null)`, text: expr`concat(text, '')` };
    const { metrics } = await table.update({ set, where: "id in (7, 8)" });
    expect(metrics).toMatchObject({ rowsUpdated: 2, rowsCopied: COUNT - 2, filesAdded: 1 });
    const codecs = (await chunksOf(table)).flat();
    expect(codecs.filter((codec) => codec === GZIP)).toHaveLength(1);
    const expected = ROWS.with(7, { ...ROWS[7], count: -1n }).with(8, { ...ROWS[8], count: null });
    expect(asLines(await table.scan().toArray())).toBe(asLines(expected));
    expect(await table.scan({ where: "count < 0" }).count()).toBe(1);
  });

  test("takes updates, deletes and moves to another partition in one merge", async () => {
    const table = await largeTable();
    const changed = (id, day = 1) => ({ id, day, count: 0n, text: `é${id}`, tags: [1, null] });
    const kept = [0, 11, 12, 13, 500].map((id) => changed(id));
    const source = [...kept, changed(COUNT - 1, 2), { id: COUNT - 5, day: null }];
    await table.merge(source, {
      on: ["id"],
      whenMatched: [
        { when: "source.day is null", delete: true },
        { when: "source.day = 2", update: "*" },
        { update: "*" },
      ],
    });
    const byId = new Map([...ROWS, ...source].map((row) => [row.id, row]));
    byId.delete(COUNT - 5);
    const rows = (await table.scan().toArray()).sort((a, b) => a.id - b.id);
    expect(asLines(rows)).toBe(asLines([...byId.values()]));
    const groups = await chunksOf(table);
    expect(groups.at(-1)).not.toContain(UNCOMPRESSED);
    expect(groups[0][0]).toBe(UNCOMPRESSED);
    expect((await table.verify({ deep: true })).ok).toBe(true);
  });
});
