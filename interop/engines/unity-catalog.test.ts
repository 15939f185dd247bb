import { readdir } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { catalogFromUrl, LocalStore } from "varve";
import { testCatalogContract } from "../../packages/core/test/catalog/catalog-contract.js";
import { forwardTo, startHttp } from "../../packages/core/test/catalog/faults.js";
import { sparkJars, startUnity } from "../support/catalog-servers.js";
import { installSpark } from "../support/install/peers.js";
import { QUICK_JVM } from "../support/jvm.js";
import { spawnResponder } from "../support/request-process.js";

const KERNEL = fileURLToPath(new URL("../support/java/kernel/KernelWriter.java", import.meta.url));

let server;
beforeAll(async () => {
  server = await startUnity();
}, 900_000);
afterAll(() => server?.stop());

function kindOf({ url, json }) {
  if (json?.updates?.some(({ action }) => action === "add-commit")) return "commit";
  return json && url.endsWith("/tables") ? "create" : undefined;
}

async function start() {
  const fixture = {
    storage: new LocalStore(server.folder),
    warehouse: `file://${server.folder}/external`,
  };
  const { origin, stop } = await startHttp(forwardTo(server.origin), { fixture, kindOf });
  return Object.assign(fixture, { stop, connect: () => catalogFromUrl(`unity+${origin}`) });
}

describe("the contract", () => {
  const namespace = (name) => ["main", name];
  testCatalogContract({ formats: ["delta"], start, namespace, renames: "in place", manages: true });
});

describe("a table", () => {
  const db = ["main", "db"];
  const idsOf = async (table) =>
    (await table.scan().toArray()).map(({ id }) => id).sort((a, b) => a - b);
  const infoOf = async (name) =>
    (await fetch(`${server.origin}/api/2.1/unity-catalog/tables/main.db.${name}`)).json();
  let catalog;
  beforeAll(async () => {
    catalog = catalogFromUrl(server.url);
    await catalog.createNamespace(db, { ifNotExists: true });
  });

  test("is written in turns with Delta Kernel, which leaves its commits unpublished", async () => {
    const table = await catalog.createTable(db, "turns", { schema: "id int", rows: [{ id: 0 }] });
    const { table_id: id, storage_location: location } = await infoOf("turns");
    const jars = [(await installSpark()).jars, await sparkJars()].map((folder) =>
      join(folder, "*"),
    );
    const java = ["java", ...QUICK_JVM, "-cp", jars.join(delimiter), KERNEL];
    const kernel = spawnResponder("Delta Kernel", [
      ...java,
      server.origin,
      "main.db.turns",
      id,
      location,
    ]);
    try {
      expect(await kernel.request("append", 1)).toEqual([0, 1]);
      expect(await idsOf(table)).toEqual([0, 1]);
      await table.append([{ id: 2 }, { id: 3 }]);
      await table.delete({ where: "id = 2" });
      expect(await kernel.request("read")).toEqual([0, 1, 3]);

      // The catalog holds ten unpublished commits at most, so ours must publish Kernel's first.
      const more = [10, 11, 12, 13, 14, 15, 16, 17, 18, 19];
      for (const each of more) await kernel.request("append", each);
      await table.append([{ id: 20 }]);
      await table.checkpoint();
      const log = await readdir(join(fileURLToPath(location), "_delta_log"));
      expect(log.filter((name) => /^\d+\.json$/.test(name))).toHaveLength(15);
      await kernel.request("append", 21);
      const expected = [0, 1, 3, ...more, 20, 21];
      expect(await kernel.request("publish")).toEqual(expected);
      await table.append([{ id: 22 }]);
      expect(await idsOf(await catalog.openTable(db, "turns"))).toEqual([...expected, 22]);
    } finally {
      await kernel.close();
    }
  }, 600_000);

  test("keeps the catalog's copy of its columns and properties in step", async () => {
    const schema = "id int, tags map<string, array<struct<at: timestamp_ntz, d: decimal(9,2)>>>";
    const properties = {
      team: "a",
      "delta.enableRowTracking": "true",
      "delta.columnMapping.mode": "name",
    };
    const table = await catalog.createTable(db, "copied", {
      schema,
      properties,
      rows: [{ id: 1 }],
    });
    await table.append([{ id: 2 }]);
    await table.alter({ addColumns: "more string", properties: { team: null, owner_team: "b" } });
    const info = await infoOf("copied");
    expect(info.columns.map(({ name }) => name)).toEqual(["id", "tags", "more"]);
    expect([info.properties.team, info.properties.owner_team]).toEqual([undefined, "b"]);
    await expect(catalog.dropTable(db, "copied")).rejects.toThrow("purge");
  });

  test("with a location is external: it is maintained here, and keeps its files when dropped", async () => {
    const location = `${server.folder}/external/a b%41`;
    const table = await catalog.createTable(db, "outer", {
      schema: "id int",
      location,
      rows: [{ id: 1 }],
    });
    expect((await infoOf("outer")).table_type).toBe("EXTERNAL");
    await table.append([{ id: 2 }]);
    expect((await table.optimize()).committed).toBe(true);
    await catalog.dropTable(db, "outer");
    expect(await idsOf(await catalog.registerTable(db, "again", { location }))).toEqual([1, 2]);
  });
});
