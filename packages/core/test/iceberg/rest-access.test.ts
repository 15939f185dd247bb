/** What a REST catalog says about reaching its tables, and how requests to it are signed and routed. */
import { once } from "node:events";
import { connect } from "node:net";
import { afterEach, beforeEach, describe, expect, jest, test } from "@jest/globals";
import { MemoryStore, RestCatalog } from "varve";
import { vendedStorage } from "../../src/format/vended-storage.js";
import { startHttp } from "../catalog/faults.js";
import { failureOf } from "../support/tables.js";
import { startMockCatalog } from "./mock-catalog.js";
import { idsOf, withIds } from "./support.js";

let mock, storage;
beforeEach(async () => {
  mock = await startMockCatalog();
  storage = new MemoryStore();
  await new RestCatalog(mock.url).createNamespace("db");
});
afterEach(async () => {
  jest.restoreAllMocks();
  await mock.stop();
});

const create = (options = {}, table = {}) =>
  new RestCatalog(mock.url, { storage, ...options }).createTable("db", "t", {
    schema: "id int",
    ...table,
  });
const lastHeaders = () => mock.requests.at(-1).headers;
const keys = (id, expiresAt = Date.now() + 3_600_000) => ({
  "s3.access-key-id": id,
  "s3.secret-access-key": "secret",
  "s3.session-token-expires-at-ms": String(expiresAt),
});
const vend = (location, settings, { own = {}, credentials = [], reload } = {}) =>
  vendedStorage({ location, own, first: { settings, credentials }, reload });

describe("vended storage settings", () => {
  test.each([
    [{}, true],
    [{ s3: { timeoutMs: 5000, maxRetries: 1, region: "eu-west-1" } }, true],
    [{ s3: { profile: "own" } }, false],
  ])("with the storage options %j are asked for: %s", async (own, asked) => {
    await create({ storage: own });
    const wanted = asked ? "vended-credentials,remote-signing" : undefined;
    expect(lastHeaders()["x-iceberg-access-delegation"]).toBe(wanted);
    expect("credentials" in vend("s3://b/t", keys("id"), { own }).s3).toBe(asked);
  });

  test.each([
    ["none", {}],
    ["s3", { serverSideEncryption: "AES256" }],
    ["KMS", { serverSideEncryption: "aws:kms", kmsKeyId: "k" }],
    ["dsse-kms", { serverSideEncryption: "aws:kms:dsse", kmsKeyId: "k" }],
    ["custom", { serverSideEncryption: "sse-c", customerKey: "k" }],
  ])("with s3.sse.type=%s encrypt, unless the user chose another way", (type, options) => {
    const settings = { "s3.sse.type": type, "s3.sse.key": "k" };
    const s3With = (s3) => vend("s3://b/t", settings, { own: { s3 } }).s3;
    expect(s3With({ profile: "own" })).toEqual({ profile: "own", ...options });
    expect(s3With({ kmsKeyId: "own" })).toEqual({ kmsKeyId: "own" });
  });

  test("with an unknown kind of encryption are refused", () => {
    expect(() => vend("s3://b/t", { "s3.sse.type": "new" })).toThrow("s3.sse.type=new");
  });

  test("give OSS its endpoint and keys", async () => {
    const { oss } = vend("oss://b/t", {
      "oss.endpoint": "oss.example.com",
      "client.access-key-id": "id",
      "client.access-key-secret": "secret",
    });
    expect(oss.endpoint).toBe("oss.example.com");
    expect(await oss.credentials()).toMatchObject({ accessKeyId: "id", secretAccessKey: "secret" });
  });

  test("give Azure the token and address of the table's own account, and GCS its own", async () => {
    const { azure, gcs } = vend("abfss://c@lake.dfs.core.windows.net/t", {
      "adls.sas-token.lake2.dfs.core.windows.net": "other",
      "adls.sas-token.lake.dfs.core.windows.net": "sas",
      "adls.connection-string.lake": "https://lake.dfs.example.com",
      "gcs.oauth2.token": "bearer",
      "gcs.service.host": "https://gcs.example.com",
    });
    expect([await azure.sasToken(), await gcs.accessToken()]).toEqual(["sas", "bearer"]);
    expect([azure.endpoint, gcs.endpoint]).toEqual([
      "https://lake.blob.example.com",
      "https://gcs.example.com",
    ]);
  });

  test("leave path style off with an endpoint, unless they turn it on", () => {
    const settings = { "s3.endpoint": "https://s3.example.com" };
    expect(vend("s3://b/t", settings).s3.forcePathStyle).toBe(false);
    expect(
      vend("s3://b/t", { ...settings, "s3.path-style-access": "TRUE" }).s3.forcePathStyle,
    ).toBe(true);
  });

  test("are renewed before they expire", async () => {
    const offered = (id) => ({
      settings: keys("table"),
      credentials: [{ prefix: "s3://b/t", config: keys(id) }],
    });
    const { s3 } = vend(
      "s3a://b/t",
      {},
      { ...offered("first"), reload: async () => offered("renewed") },
    );
    expect((await s3.credentials()).accessKeyId).toBe("first");
    jest.spyOn(Date, "now").mockReturnValue(Date.now() + 3_400_000);
    expect((await s3.credentials()).accessKeyId).toBe("renewed");
  });

  test("come from the longest prefix of each file", async () => {
    const s3 = await startHttp(() => ({ status: 404, body: "" }));
    const offered = {
      "s3://b": "wide",
      "s3://b/t/": "table",
      "s3://b/t/data/": "data",
      "s3://c/t/data/x": "other",
    };
    const credentials = Object.entries(offered).map(([prefix, id]) => ({
      prefix,
      config: keys(id),
    }));
    const store = vend(
      "s3://b/t",
      { "s3.endpoint": s3.origin, "client.region": "eu-west-1" },
      { credentials },
    );
    for (const path of ["t/metadata/x", "t/data/x", "elsewhere/x"]) await store.head(path);
    await s3.stop();
    const signers = s3.requests.map(
      ({ headers }) => /Credential=(\w+)/.exec(headers.authorization)[1],
    );
    expect(signers).toEqual(["table", "data", "wide"]);
  });
});

test("a table's own token is used for it, and the catalog's once that is refused", async () => {
  mock.tableExtras = () => ({ config: { token: "for-table" } });
  const table = await create({ token: "for-catalog" });
  await table.append(withIds(1));
  expect(mock.requests.findLast(({ isCommit }) => isCommit).headers.authorization).toBe(
    "Bearer for-table",
  );
  mock.intercept = ({ headers }) =>
    headers.authorization === "Bearer for-table" ? { status: 401 } : undefined;
  await table.append(withIds(2));
  expect(await idsOf(table)).toEqual([1, 2]);
});

test("a table whose scans only the server may plan is refused", async () => {
  mock.tableExtras = () => ({ config: { "scan-planning-mode": "server" } });
  expect(await failureOf(create())).toMatchObject({
    code: "UNSUPPORTED_FEATURE",
    details: { feature: "scan-planning-mode" },
  });
});

test("the catalog's headers go with the request for a token", async () => {
  mock.intercept = ({ path }) =>
    path.endsWith("/oauth/tokens") ? { json: { access_token: "t" } } : undefined;
  await create({
    oauth: { clientId: "id", clientSecret: "secret" },
    headers: { "Polaris-Realm": "eu" },
  });
  expect(mock.requests.find(({ path }) => path.endsWith("/tokens")).headers["polaris-realm"]).toBe(
    "eu",
  );
});

test.each([
  ["refuses to stage a table", (json) => (json?.["stage-create"] ? { status: 400 } : undefined)],
  ["ignores stage-create", (json) => void delete json?.["stage-create"]],
])("a catalog that %s gets the rows in a second commit", async (_, script) => {
  mock.intercept = ({ json }) => script(json);
  expect(await idsOf(await create({}, { rows: withIds(1, 2) }))).toEqual([1, 2]);
});

test("SigV4 signs each request, and moves a bearer token aside", async () => {
  const credentials = { accessKeyId: "AKID", secretAccessKey: "secret", sessionToken: "session" };
  await create({ token: "t", sigv4: { service: "s3tables", region: "eu-west-1", credentials } });
  expect(lastHeaders()).toMatchObject({
    authorization: expect.stringMatching(
      /^AWS4-HMAC-SHA256 Credential=AKID\/\d{8}\/eu-west-1\/s3tables\//,
    ),
    "original-authorization": "Bearer t",
    "x-amz-security-token": "session",
  });
});

test("requests go through the proxy that the environment names", async () => {
  const proxy = await startHttp(() => ({ status: 400 }));
  const tunnels = [];
  proxy.server.on("connect", async ({ url }, near) => {
    const far = connect({ host: "127.0.0.1", port: Number(new URL(mock.origin).port) });
    tunnels.push({ url, near });
    await once(far, "connect");
    near.write("HTTP/1.1 200 OK\r\n\r\n");
    near.pipe(far).pipe(near);
  });
  jest.replaceProperty(process, "env", { HTTP_PROXY: proxy.origin });
  expect(await new RestCatalog("http://catalog.invalid/api").listNamespaces()).toEqual([["db"]]);
  expect(await new RestCatalog(mock.url).listNamespaces()).toEqual([["db"]]);
  expect(new Set(tunnels.map(({ url }) => url))).toEqual(new Set(["catalog.invalid:80"]));
  for (const { near } of tunnels) near.destroy();
  await proxy.stop();
});
