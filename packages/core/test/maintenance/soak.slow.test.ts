/** Everything at once, each part through a Table of its own. VARVE_SOAK_SECONDS makes it longer. */
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { expr, Table } from "varve";
import { startAzurite } from "../../../storage/test/support/azurite.js";
import { seededRandom } from "../support/random.js";
import { rowsOf, sortedBy, temporaryFolder } from "../support/tables.js";
import { ALL, FORMATS, NOW } from "./support.js";

const SECONDS = Number(process.env.VARVE_SOAK_SECONDS ?? 1);
/** However slow the machine, each part runs this often. */
const LEAST_ROUNDS = 4;
const KEYS = 12;
const PUBLISHED = { properties: { ...FORMATS[0][1].properties, "varve.publish.iceberg": "true" } };

let azurite;
beforeAll(async () => (azurite = await startAzurite()));
afterAll(() => azurite?.stop());

/** Each part changes ids of its own only, so the model needs no order between them. */
function parts(model, totals) {
  const appender = (first) => async (table, round) => {
    const rows = [0, 1].map((at) => ({ id: first + 2 * round + at, n: 0 }));
    await table.append(rows);
    for (const row of rows) model.set(row.id, row);
  };
  const upserter =
    (first, random = seededRandom(first)) =>
    async (table, round) => {
      const [gone, ...ids] = new Set([0, 1, 2, 3].map(() => first + random.below(KEYS)));
      const rows = ids.map((id) => ({ id, n: round }));
      await table.upsert(rows, { on: ["id"] });
      for (const row of rows) model.set(row.id, row);
      await table.delete({ where: expr`id = ${gone}` });
      model.delete(gone);
    };
  async function vacuum(table, round) {
    // The log keeps a margin: a writer finds out from it whether its commit landed.
    const result = await table.vacuum(round % 2 ? NOW : { ...ALL, minVersions: 40 });
    totals.filesDeleted += result.filesDeleted;
  }
  return [
    appender(1e6),
    appender(2e6),
    upserter(100),
    upserter(200),
    (table) => table.optimize(),
    vacuum,
  ];
}

function mirrorInto(mirror) {
  return (batch) => {
    for (const { _change_type: type, id, n } of batch.rows()) {
      const key = `${id} ${n}`;
      mirror.set(key, (mirror.get(key) ?? 0) + (/insert|postimage/.test(type) ? 1 : -1));
      if (mirror.get(key) === 0) mirror.delete(key);
    }
  };
}

test.each([
  ...FORMATS.flatMap(([name, format]) =>
    ["local disk", "Azurite"].map((place) => [name, place, format]),
  ),
  ["published Delta", "local disk", PUBLISHED],
])(
  "%s on %s loses, doubles and brings back no row",
  async (name, place, format) => {
    const onDisk = place === "local disk";
    const url = onDisk ? join(temporaryFolder(), "table") : azurite.url(name);
    const warnings = [];
    const access = {
      storage: onDisk ? undefined : azurite.storage,
      onWarning: (w) => warnings.push(w.message),
    };
    const table = await Table.create(url, {
      schema: "id int, n int",
      rows: [{ id: 0, n: 0 }],
      ...format,
      ...access,
    });
    const model = new Map([[0, { id: 0, n: 0 }]]);
    const totals = { filesDeleted: 0 };

    const mirror = new Map();
    const consume = (follow) => table.consume("mirror", mirrorInto(mirror), { follow });
    await consume(false);
    const end = Date.now() + SECONDS * 1000;
    const all = [...parts(model, totals), () => consume(false)];
    const rounds = all.map(() => 0);
    const errors = [];
    const goesOn = (index) =>
      errors.length === 0 && (Date.now() < end || rounds[index] < LEAST_ROUNDS);
    await Promise.all(
      all.map(async (part, index) => {
        const own = await Table.open(url, access);
        while (goesOn(index)) {
          await part(own, rounds[index]++).catch((error) =>
            errors.push(`${index}: ${error.stack}`),
          );
          // Those that are ahead make way, so that the table stays small on a slow machine.
          await setTimeout(rounds[index] > Math.min(...rounds) + 1 ? 200 : 5);
        }
      }),
    );
    expect({ errors, warnings }).toEqual({ errors: [], warnings: [] });

    await consume(false);
    totals.filesDeleted += (await table.vacuum(NOW)).filesDeleted;
    const expected = sortedBy([...model.values()], "id");
    const reopened = await Table.open(url, access);
    expect(await rowsOf(reopened)).toEqual(expected);
    expect(mirror).toEqual(new Map(expected.map(({ id, n }) => [`${id} ${n}`, 1])));
    expect((await reopened.verify({ deep: true })).faults).toEqual([]);
    expect(totals.filesDeleted).toBeGreaterThan(0);
    if (format === PUBLISHED)
      expect(await rowsOf(await Table.open(`${url}/_varve/iceberg`))).toEqual(expected);
    if (process.env.VARVE_SOAK_SECONDS) {
      console.log(name, place, { version: (await reopened.snapshot()).version, rounds, ...totals });
    }
  },
  (SECONDS + 180) * 1000,
);
