import { afterEach, describe, expect, test } from "@jest/globals";
import { configure, expr } from "varve";
import { beforeNextCommit } from "../support/races.js";
import { seededRandom } from "../support/random.js";
import { failureOf, memoryTable, rowsOf, sortedBy, storedFiles } from "../support/tables.js";

// Under this limit a source spills past 2 MiB, and is merged in parts of 1 MiB.
const LIMIT = 16 * 2 ** 20;
const COUNT = 600;
const SCHEMA = "id int, seq int, note string, pad string";
const PAD = "x".repeat(6000);
const FEED = { properties: { "delta.enableChangeDataFeed": "true" } };
const VECTORS = { properties: { ...FEED.properties, "delta.enableDeletionVectors": "true" } };
const ICEBERG = { format: "iceberg" };

afterEach(() => configure({ memoryLimit: undefined, tempDir: undefined }));

const range = (count, row) => Array.from({ length: count }, (_, i) => row(i));
/** Ids below `COUNT`, out of order. The table has the even ones, and some larger ones. */
const scattered = (i) => (i * 257) % COUNT;
const source = range(COUNT, (i) => ({ id: scattered(i), seq: i % 7, note: `new ${i}`, pad: PAD }));

async function filled(flavour = {}, schema = SCHEMA) {
  const table = await memoryTable({ schema, ...flavour });
  for (const first of [0, 400]) {
    await table.append(range(200, (i) => ({ id: first + 2 * i, seq: 3, note: "old", pad: "" })));
  }
  return table;
}

const short = (row) => ({ ...row, pad: row.pad?.length, _commit_timestamp: undefined });

/** Expects the same rows, counts and changes as with the source in memory. */
async function expectAsInMemory(flavour, write, schema = SCHEMA) {
  const outcomes = [];
  for (const memoryLimit of [2 ** 30, LIMIT]) {
    const table = await filled(flavour, schema);
    configure({ memoryLimit });
    const { version, metrics } = await write(table);
    const { rowsInserted, rowsUpdated, rowsDeleted, rowsUnchanged } = metrics;
    const feed = flavour.properties ? await table.changes({ fromVersion: 3 }).toArray() : [];
    outcomes.push({
      counts: { version, rowsInserted, rowsUpdated, rowsDeleted, rowsUnchanged },
      rows: (await rowsOf(table)).map(short),
      changes: sortedBy(feed, "id", "_commit_version", "_change_type").map(short),
    });
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
  return outcomes[1];
}

describe.each([
  ["Delta", FEED],
  ["Delta with deletion vectors", VECTORS],
  ["Iceberg", ICEBERG],
])("a source that spills: %s", (_, flavour) => {
  test("takes every kind of clause, in one commit", async () => {
    const { counts } = await expectAsInMemory(flavour, (table) =>
      table.merge(source.values(), {
        on: "t.id = s.id AND s.seq <> 6",
        whenMatched: [
          { when: "s.seq = 0", delete: true },
          { when: "s.seq > t.seq", update: "*" },
          { when: "s.seq = 1", update: { note: expr`concat(t.note, s.note)` } },
        ],
        whenNotMatched: { when: "s.seq <> 6", insert: "*" },
        whenNotMatchedBySource: [{ when: "t.id > 700", delete: true }, { update: { seq: -1 } }],
      }),
    );
    expect(counts.version).toBe(3);
    expect(Math.min(counts.rowsInserted, counts.rowsUpdated, counts.rowsDeleted)).toBeGreaterThan(
      9,
    );
  });
});

test("sequenceBy orders partial rows and deletes across parts, and keeps tombstones", async () => {
  const random = seededRandom(1);
  const changes = range(1200, (i) => {
    const key = { id: random.below(COUNT), seq: 2 * ((i * 7) % 1200) - 1199 };
    return random.pick([
      { ...key, gone: true },
      { ...key, pad: PAD },
      { ...key, pad: PAD, note: `new ${i}` },
      { ...key, pad: PAD, note: null },
    ]);
  });
  const options = { on: ["id"], sequenceBy: "seq", deleteWhen: "gone" };
  await expectAsInMemory(FEED, async (table) => {
    await table.upsert(changes, { ...options, dryRun: true });
    const result = await table.upsert(changes, options);
    const late = range(COUNT, (id) => ({ id, seq: 2, note: "late", pad: "", gone: false }));
    await table.upsert(late, options);
    return result;
  });
});

test("a column that only the last rows have is added", async () => {
  const rows = [...source, { id: 700, extra: "e" }];
  const outcome = await expectAsInMemory({}, (table) =>
    table.upsert(rows, { on: ["id"], mergeSchema: true }),
  );
  expect(outcome.rows.find(({ id }) => id === 700)).toMatchObject({ note: "old", extra: "e" });
});

test("keys that do not fit in memory are joined in rounds", async () => {
  const { counts } = await expectAsInMemory(FEED, (table) =>
    table.merge(source, {
      on: "t.id = s.id AND t.pad <> s.pad",
      whenMatched: { delete: true },
      whenNotMatched: { insert: "*" },
      whenNotMatchedBySource: { update: { note: "unmatched" } },
    }),
  );
  expect(counts).toMatchObject({ rowsDeleted: 300, rowsInserted: 300, rowsUpdated: 100 });
});

test("with equality deletes, the last row of a key wins", async () => {
  const rows = [...source, { ...source[0], note: "last" }];
  const outcome = await expectAsInMemory(ICEBERG, (table) =>
    table.upsert(rows, { on: ["id"], equalityDeletes: true }),
  );
  expect(outcome.rows).toHaveLength(700);
  expect(outcome.rows[0].note).toBe("last");
});

test.each([
  ["an upsert", (table, rows) => table.upsert(rows, { on: ["id"] })],
  ["a merge", (table, rows) => table.merge(rows, { on: ["id"], whenMatched: { update: "*" } })],
  [
    "a merge in rounds",
    (table, rows) =>
      table.merge(rows, { on: "t.id = s.id AND t.pad <> s.pad", whenMatched: { update: "*" } }),
  ],
])("%s refuses a key in its first and last row, and leaves no file", async (_, write) => {
  const table = await filled();
  const before = await storedFiles(table);
  configure({ memoryLimit: LIMIT });
  expect(await failureOf(write(table, [...source, source[0]]))).toMatchObject({
    code: "AMBIGUOUS_MERGE",
    details: { rows: [0, COUNT] },
  });
  expect(await storedFiles(table)).toEqual(before);
});

test.each([
  ["a key of the source", 301, 700],
  ["another key", 1001, 701],
])("a stream is merged once after another writer adds %s", async (_, id, count) => {
  const table = await filled();
  configure({ memoryLimit: LIMIT });
  beforeNextCommit(table, async () => (await table.reopen()).append([{ id, note: "racer" }]));
  await table.upsert(source.values(), { on: ["id"] });
  const rows = await rowsOf(table, { columns: ["id", "note"] });
  expect(rows).toHaveLength(count);
  expect(rows.filter(({ note }) => note.startsWith("new"))).toHaveLength(COUNT);
});

test("a tempDir that cannot be written is named", async () => {
  const table = await filled();
  configure({ memoryLimit: LIMIT, tempDir: "no-such-folder" });
  await expect(table.upsert(source, { on: ["id"] })).rejects.toThrow(/spill to .*no-such-folder/);
});
