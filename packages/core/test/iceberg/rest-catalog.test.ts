import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, jest, test } from "@jest/globals";
import { MemoryStore, RestCatalog } from "varve";
import { failureOf, rowsOf, temporaryFolder } from "../support/tables.js";
import { startMockCatalog } from "./mock-catalog.js";
import { idsOf, withIds } from "./support.js";

let mock, storage, catalog;
beforeEach(async () => {
  mock = await startMockCatalog();
  storage = new MemoryStore();
  catalog = new RestCatalog(mock.url, { storage });
});
afterEach(async () => {
  jest.restoreAllMocks();
  await mock.stop();
});

async function newTable(options = {}) {
  await catalog.createNamespace("db", { ifNotExists: true });
  return catalog.createTable("db", "t", { schema: "id int, name string", ...options });
}

const codeOf = async (promise) => (await failureOf(promise)).code;
const advanceClock = (ms) => jest.spyOn(Date, "now").mockReturnValue(Date.now() + ms);

test("a table follows a catalog that has overwritten a metadata file", async () => {
  mock.intercept = (_, proceed) => {
    const { json, ...reply } = proceed();
    const oneFile = json?.metadata ? { ...json, "metadata-location": "v1.metadata.json" } : json;
    return { ...reply, json: oneFile };
  };
  const table = await newTable();
  await table.append(withIds(1));
  await (await catalog.openTable("db", "t")).append(withIds(2));
  await table.append(withIds(3));
  expect(await idsOf(table)).toEqual([1, 2, 3]);
});

describe("namespaces and tables", () => {
  test("are created, listed over pages and dropped, whatever their names", async () => {
    const odd = ["a.b", "c/d é?"];
    for (const namespace of [["a.b"], odd, "x", "x.y", "x.z"])
      await catalog.createNamespace(namespace);
    expect(await catalog.listNamespaces()).toEqual([["a.b"], ["x"]]);
    expect(await catalog.listNamespaces({ parent: "x" })).toEqual([
      ["x", "y"],
      ["x", "z"],
    ]);
    for (const name of ["t#1", "50%"]) await catalog.createTable(odd, name, { schema: "id int" });
    expect(await catalog.listTables(odd)).toEqual(["t#1", "50%"]);

    await expect(catalog.dropNamespace(odd)).rejects.toThrow("not empty");
    for (const name of ["t#1", "50%"]) await catalog.dropTable(odd, name);
    expect(mock.requests.at(-1).query.get("purgeRequested")).toBe("false");
    await catalog.dropNamespace(odd);
    await catalog.dropNamespace(odd, { ifExists: true });
    expect(await catalog.listNamespaces({ parent: ["a.b"] })).toEqual([]);
  });

  test("that exist already, or do not, give typed errors", async () => {
    await (await newTable()).append(withIds(1));
    expect(await codeOf(newTable())).toBe("TABLE_EXISTS");
    expect(await idsOf(await newTable({ ifNotExists: true }))).toEqual([1]);
    expect(await codeOf(catalog.openTable("db", "nope"))).toBe("TABLE_NOT_FOUND");
    expect(await codeOf(catalog.dropTable("db", "nope"))).toBe("TABLE_NOT_FOUND");
    expect((await failureOf(catalog.createNamespace("db"))).details.status).toBe(409);
  });

  test.each(["..", "", undefined])("cannot be named %j", async (name) => {
    expect(await codeOf(catalog.dropTable("db", name))).toBe("INVALID_ARGUMENT");
    expect(mock.requests).toEqual([]);
  });

  test.each(["/", "/v1", "/v1/"])("are found with %s after the URL", async (suffix) => {
    const other = new RestCatalog(mock.url + suffix, { warehouse: "s3://a b" });
    expect(await other.listNamespaces()).toEqual([]);
    expect(mock.requests[0].query.get("warehouse")).toBe("s3://a b");
  });
});

describe("commits", () => {
  test.each([1, 2])(
    "carry every kind of change on V%i, and write no metadata file",
    async (formatVersion) => {
      const table = await newTable({ formatVersion, partitionBy: ["name"] });
      const { snapshotId } = await table.append(withIds(1, 2), { txn: { appId: "a", version: 1 } });
      await table.alter({ addColumns: "more int", properties: { "format-version": "2" } });
      await table.delete({ where: "id = 1" });
      await table.upsert([{ id: 2, name: "b", more: 3 }], { on: ["id"], equalityDeletes: true });
      const other = await catalog.openTable("db", "t");
      expect(await rowsOf(other)).toEqual([{ id: 2, name: "b", more: 3 }]);
      expect(await idsOf(await other.snapshot({ snapshotId }))).toEqual([1, 2]);
      expect(await other.txnVersion("a")).toBe(1n);
      for await (const { path } of storage.list("")) expect(path).toMatch(/\.(avro|parquet)$/);
    },
  );

  test("reach a table on disk whose location has a percent sign", async () => {
    catalog = new RestCatalog(mock.url);
    const table = await newTable({ location: `file://${temporaryFolder()}/a%20b` });
    await table.append(withIds(1));
    expect(await idsOf(table)).toEqual([1]);
  });

  test("that lose a race follow the winner, and a txn lands once", async () => {
    const [table, competitor] = [await newTable(), await catalog.openTable("db", "t")];
    mock.onNextCommit(async () => void (await competitor.append(withIds(1))));
    expect((await table.append(withIds(2))).version).toBe(2);
    const txn = { appId: "app", version: 1 };
    mock.onNextCommit(async () => void (await competitor.append([], { txn })));
    expect((await table.append(withIds(3), { txn })).committed).toBe(false);
    expect(await idsOf(table)).toEqual([1, 2]);
  });

  test("take the next sequence number when another branch took theirs", async () => {
    const table = await newTable();
    await table.append(withIds(1));
    await table.createBranch("audit");
    const audit = await catalog.openTable("db", "t", { branch: "audit" });
    mock.onNextCommit(async () => void (await audit.append(withIds(2))));
    expect((await table.append(withIds(3))).version).toBe(3);
    expect([await idsOf(table), await idsOf(audit)]).toEqual([
      [1, 3],
      [1, 2],
    ]);
  });

  test.each([
    ["lands, and the connection drops", (proceed) => proceed() && "drop"],
    ["lands, and a gateway times out", (proceed) => proceed() && { status: 504 }],
    ["lands, and the reply is cut", (proceed) => proceed() && { text: '{"meta' }],
    ["lands, and a proxy's repeat of it conflicts", (proceed) => proceed() && proceed()],
    ["does not land", () => ({ status: 500 })],
    ["is throttled", () => ({ status: 429 })],
  ])("count once when the request %s", async (_, fault) => {
    const table = await newTable();
    mock.onNextCommit(fault);
    expect(await table.append(withIds(1))).toMatchObject({ version: 1, committed: true });
    mock.onNextCommit(fault);
    await table.alter({ addColumns: "more int" });
    expect(await rowsOf(table)).toEqual([{ id: 1, name: null, more: null }]);
  });

  test("whose outcome stays unknown keep their files, so that they can land later", async () => {
    const table = await newTable();
    let land;
    mock.intercept = (request, proceed) =>
      request.isCommit ? (land = proceed) && { status: 502 } : undefined;
    expect(await codeOf(table.append(withIds(1)))).toBe("COMMIT_OUTCOME_UNKNOWN");
    land();
    expect(await idsOf(table)).toEqual([1]);
  });

  test("that are refused leave no file", async () => {
    const table = await newTable();
    mock.onNextCommit(() => ({ status: 403, json: { error: { message: "No write access" } } }));
    await expect(table.append(withIds(1))).rejects.toThrow("No write access");
    for await (const { path } of storage.list("")) expect(path).toBeUndefined();
  });

  test("notice a table that was dropped, or created again", async () => {
    const table = await newTable();
    await catalog.dropTable("db", "t");
    expect(await codeOf(table.append(withIds(1)))).toBe("TABLE_NOT_FOUND");
    await newTable();
    expect(await codeOf(table.append(withIds(1)))).toBe("TABLE_REPLACED");
  });
});

describe("authentication", () => {
  const oauth = { clientId: "client", clientSecret: "s3cret value/+" };

  function requireTokens(path = "/api/v1/oauth/tokens") {
    const issuer = { issued: 0, valid: undefined };
    mock.intercept = ({ path: asked, body, headers }) => {
      if (asked !== path)
        return headers.authorization === `Bearer ${issuer.valid}` ? undefined : { status: 401 };
      issuer.form = Object.fromEntries(new URLSearchParams(body));
      issuer.valid = `token-${++issuer.issued}`;
      return { json: { access_token: issuer.valid, token_type: "bearer", expires_in: 3600 } };
    };
    return issuer;
  }

  test("sends a token and headers, and asks a token function each time", async () => {
    await new RestCatalog(mock.url, {
      token: "abc\n",
      headers: { "X-Realm": "r" },
    }).listNamespaces();
    expect(mock.requests[1].headers).toMatchObject({ authorization: "Bearer abc", "x-realm": "r" });
    let count = 0;
    await new RestCatalog(mock.url, { token: async () => `t${++count}` }).listNamespaces();
    expect(mock.requests.at(-1).headers.authorization).toBe("Bearer t2");
  });

  test("client credentials are shared, and renewed before expiry and after a refusal", async () => {
    const issuer = requireTokens();
    catalog = new RestCatalog(mock.url, { oauth, storage });
    const [table] = await Promise.all([newTable(), catalog.listNamespaces()]);
    expect(issuer).toMatchObject({
      issued: 1,
      form: {
        grant_type: "client_credentials",
        client_secret: oauth.clientSecret,
        scope: "catalog",
      },
    });
    advanceClock(3_500_000);
    await catalog.listNamespaces();
    expect(issuer.issued).toBe(2);
    issuer.valid = "revoked";
    await table.append(withIds(1));
    expect(issuer.issued).toBe(3);
  });

  test("a token URL and scope of one's own are used", async () => {
    const issuer = requireTokens("/idp");
    const own = { ...oauth, tokenUrl: `${mock.origin}/idp`, scope: "ALL" };
    await new RestCatalog(mock.url, { oauth: own }).listNamespaces();
    expect(issuer.form.scope).toBe("ALL");
  });

  test.each([
    [{ oauth }],
    [{ token: "s3cret" }],
    [{ token: "s3cret\nmore" }],
    [{ headers: { "x-key": "s3cret" } }],
    [{ headers: { "x-key": "s3cret\nmore" } }],
  ])("no error shows the secret in %j, though the server quotes it", async (options) => {
    mock.intercept = ({ headers, body }) => ({
      status: 401,
      text: JSON.stringify([body, headers]),
    });
    const error = await failureOf(
      (async () => new RestCatalog(mock.url, options).listNamespaces())(),
    );
    expect(error.code).toMatch(/CATALOG_FAILED|INVALID_ARGUMENT/);
    expect(inspect(error, { depth: null })).not.toContain("s3cret");
  });

  test("a URL with a password is refused, and a catalog prints no secret", () => {
    expect(() => new RestCatalog(mock.url.replace("//", "//me:s3cret@"))).toThrow(
      /^(?!.*s3cret).*no password/,
    );
    expect(inspect(new RestCatalog(mock.url, { oauth }), { showHidden: true })).not.toContain(
      "s3cret",
    );
  });
});

describe("failures", () => {
  test("a read is repeated, and then reported as retryable", async () => {
    let failures = 2;
    mock.intercept = () => (failures-- > 0 ? { status: 503 } : undefined);
    expect(await catalog.listNamespaces()).toEqual([]);
    jest.spyOn(Math, "random").mockReturnValue(0);
    mock.intercept = () => "drop";
    expect(await failureOf(catalog.listNamespaces())).toMatchObject({
      code: "CATALOG_UNAVAILABLE",
      retryable: true,
    });
  });

  test.each([
    [() => ({ text: "<html>" }), /not a JSON object/],
    [() => ({ status: 307, headers: { location: `${mock.origin}/elsewhere` } }), /Redirects/],
    [() => ({ json: { namespaces: [], "next-page-token": "again" } }), /earlier page/],
  ])("a reply that makes no sense is named (%#)", async (reply, message) => {
    mock.intercept = reply;
    await expect(catalog.listNamespaces()).rejects.toThrow(message);
  });

  test("a silent server meets the timeout, or the signal", async () => {
    jest.spyOn(Math, "random").mockReturnValue(0);
    mock.intercept = () => new Promise(() => undefined);
    await expect(new RestCatalog(mock.url, { timeoutMs: 20 }).listNamespaces()).rejects.toThrow(
      "no answer in 20 ms",
    );
    expect(await codeOf(catalog.listNamespaces({ signal: AbortSignal.timeout(20) }))).toBe(
      "ABORTED",
    );
  });
});
