/** Glue against scripted replies, because moto ignores `VersionId` and so cannot show a lost race. */
import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { catalogFromUrl, MemoryStore } from "varve";
import { failureOf, rowsOf } from "../support/tables.js";
import { testCatalogContract } from "./catalog-contract.js";
import { interceptDeltaCommits, startHttp } from "./faults.js";

const credentials = { accessKeyId: "AKID", secretAccessKey: "s3cret" };
const KINDS = { CreateTable: "create", UpdateTable: "commit" };
const actionOf = ({ headers }) => headers["x-amz-target"].replace("AWSGlue.", "");
const failure = (type) => ({ status: 400, json: { __type: `${type}Exception`, Message: type } });

function scriptedGlue(databases) {
  const page = (member, names, at = 0) => ({
    [member]: names.slice(+at, +at + 1).map((Name) => ({ Name })),
    NextToken: +at + 1 < names.length ? `${+at + 1}` : undefined,
  });
  return (request) => {
    const { Name, DatabaseName, DatabaseInput, TableInput, VersionId, NextToken } = request.json;
    const action = actionOf(request);
    if (action === "GetDatabases")
      return { json: page("DatabaseList", [...databases.keys()], NextToken) };
    if (action === "CreateDatabase") {
      if (databases.has(DatabaseInput.Name)) return failure("AlreadyExists");
      databases.set(DatabaseInput.Name, { ...DatabaseInput, tables: new Map() });
      return {};
    }
    const database = databases.get(DatabaseName ?? Name);
    if (!database) return failure("EntityNotFound");
    if (action === "GetDatabase") return { json: { Database: database } };
    if (action === "DeleteDatabase") return databases.delete(Name) && {};
    if (action === "GetTables")
      return { json: page("TableList", [...database.tables.keys()], NextToken) };
    const table = database.tables.get(TableInput?.Name ?? Name);
    if (action === "CreateTable" && table) return failure("AlreadyExists");
    if (action !== "CreateTable" && !table) return failure("EntityNotFound");
    if (action === "GetTable") return { json: { Table: { ...table, DatabaseName } } };
    if (action === "DeleteTable") return database.tables.delete(Name) && {};
    if ("DatabaseName" in TableInput) return failure("InvalidInput");
    if (VersionId && VersionId !== table.VersionId) return failure("ConcurrentModification");
    database.tables.set(TableInput.Name, {
      ...TableInput,
      VersionId: `${Number(table?.VersionId ?? -1) + 1}`,
    });
    return {};
  };
}

async function start() {
  const databases = new Map();
  const answer = scriptedGlue(databases);
  const fixture = { storage: new MemoryStore(), warehouse: "memory:///warehouse", databases };
  const http = await startHttp((request) => fixture.script?.(request, answer) ?? answer(request), {
    fixture,
    kindOf: (request) => KINDS[actionOf(request)],
  });
  interceptDeltaCommits(fixture);
  const { storage, warehouse } = fixture;
  const options = { endpoint: http.origin, region: "eu-west-1", credentials, storage, warehouse };
  return Object.assign(fixture, http, { connect: (url = "glue:") => catalogFromUrl(url, options) });
}

describe("Glue", () =>
  testCatalogContract({ formats: ["iceberg", "delta"], start, renames: false }));

describe("a Glue table", () => {
  let glue, catalog, table, tables;
  beforeEach(async () => {
    glue = await start();
    catalog = glue.connect("glue://123456789012");
    await catalog.createNamespace("db");
    table = await catalog.createTable("db", "t", { schema: "id int" });
    tables = glue.databases.get("db").tables;
  });
  afterEach(() => glue.stop());

  test("is updated by a signed request that keeps what others recorded", async () => {
    Object.assign(tables.get("t"), { Description: "Orders" }).Parameters.team = "sales";
    await table.alter({ addColumns: "at timestamp_ntz" });
    const { headers, json } = glue.requests.findLast((each) => actionOf(each) === "UpdateTable");
    expect(headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKID\/\d+\/eu-west-1\/glue\//,
    );
    expect(json).toMatchObject({ CatalogId: "123456789012", VersionId: "0", SkipArchive: true });
    expect(tables.get("t")).toMatchObject({
      Description: "Orders",
      Parameters: { team: "sales" },
      StorageDescriptor: { Columns: [{ Type: "int" }, { Name: "at", Type: "timestamp" }] },
    });
  });

  test.each([
    ["a time-out after the update took effect", "OperationTimeout", true],
    ["throttling", "Throttling", false],
    ["a change to something other than the pointer", "ConcurrentModification", false],
  ])("takes a commit once after %s", async (_, type, applies) => {
    glue.script = (request, answer) => {
      if (actionOf(request) !== "UpdateTable") return undefined;
      glue.script = undefined;
      if (applies) answer(request);
      return failure(type);
    };
    await table.append([{ id: 1 }]);
    expect(await rowsOf(await catalog.openTable("db", "t"))).toEqual([{ id: 1 }]);
  });

  test("takes no commit without a VersionId", async () => {
    delete tables.get("t").VersionId;
    expect((await failureOf(table.append([{ id: 1 }]))).code).toBe("UNSUPPORTED_FEATURE");
  });

  test("of another kind is neither opened nor dropped", async () => {
    tables.set("csv", { Name: "csv", Parameters: { classification: "csv" } });
    for (const call of [
      () => catalog.openTable("db", "csv"),
      () => catalog.dropTable("db", "csv"),
    ]) {
      expect(await failureOf(call())).toMatchObject({
        code: "UNSUPPORTED_FEATURE",
        message: expect.stringContaining("as csv"),
      });
    }
  });

  test("that Spark recorded is found by its path, and not its placeholder", async () => {
    const { url } = await catalog.createTable("db", "d", { format: "delta", rows: [{ id: 1 }] });
    tables.set("spark", {
      Parameters: { "spark.sql.sources.provider": "DELTA" },
      StorageDescriptor: {
        Location: "memory:///x-__PLACEHOLDER__",
        SerdeInfo: { Parameters: { path: url } },
      },
    });
    expect((await catalog.openTable("db", "spark")).url).toBe(url);
  });
});
