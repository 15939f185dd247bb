import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, test } from "@jest/globals";
import { expr, Table } from "varve";
import { peerEnvironment } from "../../../../interop/support/peer-environment.js";
import { startAzurite } from "../../../storage/test/support/azurite.js";
import { seededRandom } from "../../../storage/test/support/faulty-store.js";
import { rowsOf, sortedBy, temporaryFolder } from "../support/tables.js";
import { DELTA_VECTORS, ICEBERG, rows, SCHEMA } from "./support.js";

const MIRROR = fileURLToPath(new URL("mirror-process.js", import.meta.url));
const KILLS = Number(process.env.VARVE_TEST_KILLS ?? 4);

async function mirrorUnderKills({ url, storage, env }, flavour) {
  const urls = ["source", "copy", "log"].map(url);
  const [source, copy, log] = await Promise.all(
    urls.map((each) => Table.create(each, { schema: SCHEMA, ...flavour, storage })),
  );
  const random = seededRandom(KILLS);
  const below = (limit) => Math.floor(random() * limit);
  const start = (maxRows) =>
    fork(MIRROR, [...urls, String(maxRows)], { env: peerEnvironment(env), execArgv: [] });

  await source.append(rows(1, 60));
  for (let kill = 0; kill < KILLS; kill++) {
    const child = start(3 + below(5));
    const exited = once(child, "exit");
    for (let batches = 1 + below(3); batches > 0; batches--) {
      await Promise.race([once(child, "message"), exited]);
    }
    await sleep(below(40));
    child.kill("SIGKILL");
    expect(await exited).toEqual([null, "SIGKILL"]);
    await source.update({ set: { v: `v${kill}` }, where: expr`id % 5 = ${below(5)}` });
    await source.delete({ where: expr`id % 17 = ${below(17)}` });
    await source.append(rows(100 + 20 * kill, 119 + 20 * kill));
  }
  expect(await once(start(100), "exit")).toEqual([0, null]);

  expect(await rowsOf(copy)).toEqual(await rowsOf(source));
  const changes = await source.changes({ fromVersion: 0 }).toArray();
  const expected = changes.map(({ id, _change_type }) => ({ id, v: _change_type }));
  expect(sortedBy(await log.scan().toArray(), "id", "v")).toEqual(sortedBy(expected, "id", "v"));
}

test.each([
  ["Delta", DELTA_VECTORS],
  ["Iceberg", ICEBERG],
])("a %s mirror that is killed at random points ends as an exact copy", async (_, flavour) => {
  const folder = temporaryFolder();
  await mirrorUnderKills({ url: (name) => join(folder, name) }, flavour);
});

test("so does one on Azurite", async () => {
  const azurite = await startAzurite();
  try {
    await mirrorUnderKills(azurite, DELTA_VECTORS);
  } finally {
    await azurite.stop();
  }
});
