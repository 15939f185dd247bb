import { afterEach, beforeEach, describe, expect, test } from "@jest/globals";
import { openFolder, toUtf8 } from "#storage";
import { parseLocation } from "../src/location.js";
import { connectOss } from "../src/oss/oss-connection.js";
import { connectS3 } from "../src/s3/s3-connection.js";
import { isolateEnvironment } from "./support/environment.js";
import { fakeOss } from "./support/fake-oss.js";
import { startProxy } from "./support/http-proxy.js";
import { listPaths, testStoreContract } from "./support/store-contract.js";

const credentials = { accessKeyId: "KEY", secretAccessKey: "SECRET" };
let server, oss;
isolateEnvironment();
beforeEach(async () => {
  oss = fakeOss();
  server = await startProxy();
  server.handle = oss.handle;
});
afterEach(() => server.stop());

const open = (name, options = {}) =>
  openFolder(`oss://lake/${name}`, { oss: { endpoint: server.origin, credentials, ...options } });

describe("contract", () => testStoreContract(open));

test("commits stop as soon as the bucket has versioning, and overwrite nothing", async () => {
  const folder = await open("t");
  await folder.putIfAbsent("log/0", toUtf8("first"));
  oss.hasVersioning = true;
  await expect(folder.putIfAbsent("log/0", toUtf8("second"))).rejects.toMatchObject({
    code: "STORAGE_UNSAFE",
    message: expect.stringContaining("versioning"),
  });
  expect(String(oss.objects.get("t/log/0").bytes)).toBe("first");
  expect(await listPaths(folder)).toEqual(["log/0"]);
});

test("keys come from Alibaba's variables, and never from those of AWS", async () => {
  Object.assign(process.env, { AWS_ACCESS_KEY_ID: "AWS", AWS_SECRET_ACCESS_KEY: "SECRET" });
  await expect(open("t", { credentials: undefined })).rejects.toThrow("OSS_ACCESS_KEY_ID");
  Object.assign(process.env, { OSS_ACCESS_KEY_ID: "OSS", OSS_ACCESS_KEY_SECRET: "SECRET" });
  await (await open("t", { credentials: undefined })).head("a");
  expect(server.seen[0].headers.authorization).toContain("=OSS/");
});

test.each([
  ["oss://lake/t", { region: "cn-hangzhou" }, "https://s3.oss-cn-hangzhou.aliyuncs.com"],
  ["oss://lake/t", { region: "oss-cn-hangzhou" }, "https://s3.oss-cn-hangzhou.aliyuncs.com"],
  ["oss://lake.oss-cn-hangzhou.aliyuncs.com/t", {}, "https://oss-cn-hangzhou.aliyuncs.com"],
])("%s with %j is at %s", async (url, options, origin) => {
  const location = parseLocation(url);
  expect(location.bucket).toBe("lake");
  expect(await connectOss(location, { credentials, ...options })).toMatchObject({
    origin,
    region: "cn-hangzhou",
  });
});

test("an s3: URL with an endpoint of OSS is treated as OSS", async () => {
  const endpoint = "https://oss-cn-hangzhou.aliyuncs.com";
  expect(await connectS3({ endpoint, credentials, region: "cn-hangzhou" })).toMatchObject({
    isOss: true,
    config: { forcePathStyle: false },
  });
});
