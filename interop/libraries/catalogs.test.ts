/** The SQL catalog and Glue, with PyIceberg as the other writer. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { catalogFromUrl, DriverCatalog, MemoryStore } from "varve";
import { Postgres } from "../../packages/core/src/catalog/sql/postgres.js";
import { SqlDriver } from "../../packages/core/src/catalog/sql/sql-driver.js";
import { testCatalogContract } from "../../packages/core/test/catalog/catalog-contract.js";
import { interceptStatements } from "../../packages/core/test/catalog/faults.js";
import { startMoto } from "../support/catalog-servers.js";
import { installCatalogPython } from "../support/install/catalog-peers.js";
import { peerEnvironment } from "../support/peer-environment.js";
import { startPostgres } from "../support/postgres.js";
import { spawnPython } from "../support/python-process.js";

let postgres, moto, python, folder;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "varve-catalogs-"));
  python = spawnPython(await installCatalogPython());
  [postgres, moto] = await Promise.all([startPostgres({ max_connections: 400 }), startMoto()]);
  await python.run("import pyarrow as pa; from pyiceberg.catalog import load_catalog");
}, 600_000);
afterAll(async () => {
  await Promise.all([python?.close(), postgres?.stop(), moto?.stop()]);
  await rm(folder, { recursive: true, force: true });
});

const idsOf = async (table) =>
  (await table.scan().toArray()).map(({ id }) => id).sort((a, b) => a - b);
const theirIds = (name) =>
  python.run(
    `result = sorted(catalog.load_table("db.${name}").scan().to_arrow()["id"].to_pylist())`,
  );
const theyAppend = (name, ids) =>
  python.run(`
    from pyiceberg.exceptions import CommitFailedException
    pending = ${JSON.stringify(ids)}
    while pending:
        try:
            catalog.load_table("db.${name}").append(pa.table({"id": pa.array(pending[:1], pa.int32())}))
            pending.pop(0)
        except CommitFailedException:
            pass`);

async function newDatabase(name) {
  await new Postgres(new URL(postgres.url()), 10_000).query(`CREATE DATABASE ${name}`, []);
  return postgres.url(name);
}

/** Each gives PyIceberg's settings, and the URL, options and environment for Varve. */
const PLACES = {
  SQLite: async () => ({
    settings: { uri: `sqlite:///${folder}/catalog.db` },
    url: `sqlite:${folder}/catalog.db`,
  }),
  PostgreSQL: async () => {
    const uri = (await newDatabase("shared")).replace("postgres:", "postgresql+psycopg2:");
    return { settings: { uri }, url: uri };
  },
  Glue: async () => {
    const { endpoint, region, credentials } = moto.options;
    const { accessKeyId: id, secretAccessKey: secret } = credentials;
    return {
      settings: {
        type: "glue",
        "glue.endpoint": endpoint,
        "glue.region": region,
        "glue.access-key-id": id,
        "glue.secret-access-key": secret,
      },
      url: "glue:",
      options: moto.options,
      env: {
        AWS_ENDPOINT_URL_GLUE: endpoint,
        AWS_REGION: region,
        AWS_ACCESS_KEY_ID: id,
        AWS_SECRET_ACCESS_KEY: secret,
      },
    };
  },
};

test.each(Object.keys(PLACES))(
  "%s is shared with PyIceberg, by the library and the CLI",
  async (kind) => {
    const { settings, url, options, env } = await PLACES[kind]();
    const warehouse = `file://${folder}/${kind}`;
    const start = `
    catalog = load_catalog("prod", **settings)
    catalog.create_namespace("db")
    catalog.create_table("db.theirs", pa.schema([("id", pa.int32())]))`;
    await python.run(start, { settings: { ...settings, warehouse } });
    const catalog = catalogFromUrl(url, { ...options, warehouse });
    await catalog.createTable("db", "ours", { schema: "id int" });
    for (const name of ["ours", "theirs"]) {
      const table = await catalog.openTable("db", name);
      await table.append([{ id: 0 }, { id: 1 }]);
      await theyAppend(name, [2]);
      await table.delete({ where: "id = 0" });
      expect(await theirIds(name)).toEqual([1, 2]);
    }

    const varve = (...args) =>
      promisify(execFile)(
        process.execPath,
        [
          "dist/cli/src/main.js",
          ...args,
          "--catalog",
          url,
          "--warehouse",
          warehouse,
          "-f",
          "jsonl",
        ],
        { env: peerEnvironment(env) },
      );
    await varve("sql", "CREATE TABLE db.copy AS SELECT * FROM db.theirs");
    expect(await theirIds("copy")).toEqual([1, 2]);

    // moto ignores VersionId, so races on Glue are tested against scripted replies.
    if (kind === "Glue") return;
    const table = await catalog.openTable("db", "ours");
    const peer = theyAppend("ours", [3, 4, 5, 6, 7]);
    for (let id = 8; id <= 30; id++) await table.append([{ id }]);
    await peer;
    expect(await theirIds("ours")).toEqual(Array.from({ length: 30 }, (_, at) => at + 1));
  },
);

describe("PostgreSQL", () => {
  function start() {
    const options = { storage: new MemoryStore(), warehouse: "memory:///warehouse" };
    const database = () =>
      interceptStatements(fixture, new Postgres(new URL(postgres.url()), 10_000));
    const connect = () =>
      new DriverCatalog(new SqlDriver(database(), options), { storage: options.storage });
    const fixture = { ...options, connect };
    return fixture;
  }
  describe("the contract", () => testCatalogContract({ formats: ["iceberg"], start }));

  test("a commit counts once if the connection breaks before its reply", async () => {
    let cuts = 0;
    const relay = createServer((near) => {
      const far = connect({ host: "127.0.0.1", port: postgres.port });
      near
        .on("error", () => undefined)
        .on("close", () => far.destroy())
        .pipe(far);
      far.on("error", () => undefined);
      far.on("data", (chunk) =>
        chunk.includes("UPDATE 1") && cuts++ === 0 ? near.destroy() : near.write(chunk),
      );
    }).listen(0, "127.0.0.1");
    await once(relay.unref(), "listening");
    const url = (await newDatabase("cut")).replace(
      `:${postgres.port}/`,
      `:${relay.address().port}/`,
    );
    const catalog = catalogFromUrl(url, { warehouse: `${folder}/cut` });
    await catalog.createNamespace("db");
    await (await catalog.createTable("db", "t", { schema: "id int" })).append([{ id: 1 }]);
    expect([cuts, await idsOf(await catalog.openTable("db", "t"))]).toEqual([1, [1]]);
    relay.close();
  });

  test("a wrong password is refused, and quoted nowhere", async () => {
    const catalog = catalogFromUrl(postgres.url().replace(postgres.password, "wr0ng"));
    const error = await catalog.listNamespaces().catch((thrown) => thrown);
    expect(error.code).toBe("CATALOG_FAILED");
    expect(`${catalog.url} ${error.message}`).not.toContain("wr0ng");
  });
});
