import { randomBytes } from "node:crypto";
import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { fromUtf8, openFolder, toUtf8 } from "#storage";
import { isolateEnvironment } from "./support/environment.js";
import { exception, fakeHdfs } from "./support/fake-hdfs.js";
import { startProxy } from "./support/http-proxy.js";
import { digest, listPaths, testStoreContract } from "./support/store-contract.js";

// Scripted replies. The contract runs against a real cluster in interop/engines.

let server, hdfs;
isolateEnvironment();
beforeEach(async () => {
  hdfs = fakeHdfs();
  server = await startProxy();
  server.handle = hdfs.handle;
});
afterEach(() => server.stop());

const open = (name = "t", options = {}) =>
  openFolder(`hdfs://cluster/${name}`, { hdfs: { endpoint: server.origin, ...options } });

/** Gives the first request whose URL matches to `handler`. */
function once(pattern, handler) {
  server.handle = (exchange) => {
    if (!pattern.test(exchange.url)) return hdfs.handle(exchange);
    server.handle = hdfs.handle;
    return handler(exchange);
  };
}
const loseReply = (exchange) => (hdfs.handle(exchange), "reset");
const storeHalf = (exchange) =>
  hdfs.handle({ ...exchange, body: exchange.body.subarray(0, exchange.body.length / 2) });

describe("contract", () => testStoreContract(open));

test("a listing goes on after a name that needs escaping", async () => {
  const names = Array.from({ length: 25 }, (_, n) => `p=a%2F${10 + n}`);
  for (const name of names) hdfs.files.set(`/t/${name}`, { bytes: Buffer.of(1) });
  expect(await listPaths(await open())).toEqual(names);
});

test("a partition's folder, whose name holds a value, goes with its last file", async () => {
  const folder = await open();
  for (const path of ["day=1/who=a/f", "day=1/who=b/f", "x=1"]) await folder.put(path, toUtf8("."));
  await folder.delete(["day=1/who=a/f", "x=1/f"]);
  expect(hdfs.deleted.sort()).toEqual(["/t/day=1/who=a", "/t/day=1/who=a/f", "/t/x=1/f"]);
  await folder.delete(["day=1/who=b/f"]);
  expect(hdfs.deleted.at(-1)).toBe("/t/day=1");
});

test("a rename whose reply is lost is stored once", async () => {
  const folder = await open();
  once(/RENAME/, loseReply);
  expect(await folder.putIfAbsent("a", toUtf8("mine"))).toEqual({ created: false });
  once(/RENAME/, loseReply);
  await folder.put("b", toUtf8("mine"));
  expect([...hdfs.files].map(([path, { bytes }]) => `${path} ${bytes}`)).toEqual([
    "/t/a mine",
    "/t/b mine",
  ]);
});

test.each([
  ["CREATE", storeHalf],
  ["CREATE", loseReply],
  ["APPEND", storeHalf],
  ["APPEND", loseReply],
])("a file is whole after %s meets %p", async (op, fault) => {
  const folder = await open();
  const bytes = randomBytes(op === "CREATE" ? 100 : 8 * 2 ** 20 + 100);
  once(new RegExp(`${op}.*datanode`), fault);
  await folder.put("a", bytes);
  expect(digest(hdfs.files.get("/t/a").bytes)).toBe(digest(bytes));
  expect(await listPaths(folder)).toEqual(["a"]);
});

test("a file that is replaced during a read is read again", async () => {
  const folder = await open();
  await folder.put("a", toUtf8("9"));
  once(/OPEN/, (exchange) => folder.put("a", toUtf8("10")).then(() => hdfs.handle(exchange)));
  expect(fromUtf8((await folder.get("a")).bytes)).toBe("10");
});

test("a gateway that ignores the rename's options is not taken to have replaced a file", async () => {
  const folder = await open();
  await folder.put("a", toUtf8("old"));
  const refuse = () => ({ status: 200, body: '{"boolean":false}' });
  once(/RENAME/, refuse);
  expect(await folder.putIfAbsent("a", toUtf8("new"))).toEqual({ created: false });
  once(/RENAME/, refuse);
  await expect(folder.put("a", toUtf8("new"))).rejects.toThrow("HttpFS");
});

test("a standby name node is asked once", async () => {
  const standby = await startProxy();
  standby.handle = () => exception("StandbyException");
  const folder = await open("t", { endpoint: `${standby.origin},${server.origin}`, maxRetries: 0 });
  await folder.put("a", toUtf8("x"));
  await standby.stop();
  expect([standby.seen.length, await listPaths(folder)]).toEqual([1, ["a"]]);
});

test.each([
  [exception("AccessControlException"), "STORAGE_DENIED", /AccessControl/],
  [{ status: 401 }, "STORAGE_DENIED", /Kerberos/],
  [exception("DSQuotaExceededException"), "STORAGE_FAILED", /Quota/],
  [exception("SafeModeException"), "STORAGE_UNAVAILABLE", /SafeMode/],
  [{ status: 404, body: "<html>" }, "STORAGE_FAILED", /404/],
])("the reply %j is %s", async (reply, code, message) => {
  server.handle = () => reply;
  await expect((await open("t", { maxRetries: 0 })).get("a")).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test("a token is sent in place of a user, and is kept out of errors", async () => {
  process.env.HADOOP_USER_NAME = "etl";
  await (await open()).head("a");
  server.handle = () => exception("InvalidToken", "SECRET has expired");
  const error = await (await open("t", { delegationToken: "SECRET" })).get("a").catch((e) => e);
  expect(server.seen.map(({ url }) => url.split("&")[1])).toEqual([
    "user.name=etl",
    "delegation=SECRET",
  ]);
  expect(inspect(error, { depth: 20 })).not.toContain("SECRET");
});

test("the Authorization header does not follow a redirect to another server", async () => {
  const dataNode = await startProxy();
  dataNode.handle = hdfs.handle;
  once(/CREATE/, ({ url }) => ({
    status: 307,
    headers: { location: `${dataNode.origin}${url}&datanode=1` },
  }));
  await (await open("t", { authorization: "Basic abc" })).put("a", toUtf8("x"));
  await dataNode.stop();
  const sent = [server, dataNode].map(({ seen }) => seen[0].headers.authorization);
  expect(sent).toEqual(["Basic abc", undefined]);
});

test("a webhdfs: URL names the endpoint, and shares its files with the hdfs: one", async () => {
  const folder = await openFolder(`${server.origin.replace("http", "webhdfs")}/t`);
  await folder.put("a", toUtf8("x"));
  expect([...hdfs.files.keys()]).toEqual(["/t/a"]);
  const urls = ["hdfs://127.0.0.1:8020/t/a", "hdfs:///t/a", "hdfs://other/t/a"];
  expect(urls.map((url) => folder.locate(url))).toEqual(["a", "a", "hdfs://other/t/a"]);
});
