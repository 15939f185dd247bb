/** Buckets with settings and policies that change what a request must hold. */
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, jest, test } from "@jest/globals";
import { openFolder, toUtf8 } from "#storage";
import { partSize } from "../src/cloud/upload-parts.js";
import { resumableUpload } from "../src/gcs/resumable-upload.js";
import { S3Client } from "../src/s3/s3-client.js";
import { connectS3 } from "../src/s3/s3-connection.js";
import { isolateEnvironment } from "./support/environment.js";
import { failure, fakeOss } from "./support/fake-oss.js";
import { startProxy } from "./support/http-proxy.js";
import { listPaths } from "./support/store-contract.js";

const credentials = { accessKeyId: "KEY", secretAccessKey: "SECRET" };
const LARGE = new Uint8Array(8 * 2 ** 20 + 1);
const md5 = (bytes) => createHash("md5").update(bytes).digest("base64");

let server, bucket;
isolateEnvironment();
beforeEach(async () => {
  bucket = fakeOss();
  server = await startProxy();
  server.handle = asS3;
});
afterEach(async () => {
  jest.restoreAllMocks();
  await server.stop();
});

/** Adds S3's conditions to the scripted bucket. */
function asS3(exchange) {
  const { "if-none-match": ifNone, "if-match": ifMatch, ...headers } = exchange.headers;
  const stored = bucket.objects.get(/\/lake\/([^?]*)/.exec(exchange.url)?.[1]);
  const fails = (ifNone && stored) || (ifMatch && ifMatch !== stored?.etag);
  return fails ? failure(412, "PreconditionFailed") : bucket.handle({ ...exchange, headers });
}

// With no retries, a test passes only if the request is corrected.
const open = (options = {}) =>
  openFolder("s3://lake/t", {
    s3: { endpoint: server.origin, region: "eu-west-1", credentials, maxRetries: 0, ...options },
  });

async function sendEveryKind(folder) {
  await folder.head("a");
  await folder.put("a", toUtf8("one"));
  await folder.put("a", toUtf8("two"));
  await folder.putIfAbsent("b", toUtf8("x"));
  await folder.put("large", LARGE);
  expect(String(Buffer.from((await folder.get("a")).bytes))).toBe("two");
  await folder.delete(["a", "b"]);
  expect(await listPaths(folder)).toEqual(["large"]);
}

const isPart = ({ url }) => url.includes("partNumber");
const isCompletion = ({ method, url }) => method === "POST" && url.includes("uploadId");
const isPut = (each) => each.method === "PUT" && !isPart(each);
const startsObject = (each) => isPut(each) || /[?&]uploads/.test(each.url);
const valuesOf = (name, test = () => true) => [
  ...new Set(server.seen.filter(test).map(({ headers }) => headers[`x-amz-${name}`])),
];

describe("encryption", () => {
  const SSE = "server-side-encryption";
  const key = Buffer.alloc(32, 7);
  const customerKey = key.toString("base64");

  test("a KMS key goes with each request that starts an object", async () => {
    await sendEveryKind(await open({ kmsKeyId: "alias/lake" }));
    expect(valuesOf(SSE, startsObject)).toEqual(["aws:kms"]);
    expect(valuesOf(`${SSE}-aws-kms-key-id`, startsObject)).toEqual(["alias/lake"]);
    expect(valuesOf(SSE, (each) => !startsObject(each))).toEqual([undefined]);
  });

  test("a customer key goes with each read and write, and not into errors", async () => {
    process.env.AWS_SSE_CUSTOMER_KEY_BASE64 = customerKey;
    const folder = await open();
    await sendEveryKind(folder);
    const needsKey = ({ method, url }) => method !== "DELETE" && url.startsWith("/lake/t/");
    expect(valuesOf(`${SSE}-customer-key`, needsKey)).toEqual([customerKey]);
    expect(valuesOf(`${SSE}-customer-key-md5`, needsKey)).toEqual([md5(key)]);
    server.handle = () => failure(400, "InvalidArgument", customerKey);
    await expect(folder.get("a")).rejects.toThrow("InvalidArgument: [hidden]");
  });

  test.each([
    [{ serverSideEncryption: "kms" }, /aws:kms/],
    [{ serverSideEncryption: "AES256", kmsKeyId: "k" }, /needs the encryption/],
    [{ serverSideEncryption: "sse-c" }, /32 bytes/],
    [{ customerKey, kmsKeyId: "k" }, /Give one/],
    [{ customerKey, endpoint: "http://s3.invalid" }, /https:/],
  ])("%j is refused", (options, message) => expect(open(options)).rejects.toThrow(message));
});

test("a bucket with Object Lock gets checksums after its first refusal", async () => {
  let refusals = 0;
  server.handle = (exchange) =>
    exchange.method === "PUT" && exchange.headers["content-md5"] !== md5(exchange.body)
      ? (refusals++, failure(400, "InvalidRequest", "Content-MD5 OR x-amz-checksum- is required"))
      : asS3(exchange);
  await sendEveryKind(await open());
  expect(refusals).toBe(1);
});

test("a batch of deletes has Content-MD5, and no newer checksum", async () => {
  await (await open()).delete(["a", "b"]);
  const [{ headers, body }] = server.seen;
  expect(headers["content-md5"]).toBe(md5(body));
  expect(Object.keys(headers).filter((name) => name.includes("checksum"))).toEqual([]);
});

test("a policy that demands conditional writes gets them", async () => {
  let refusals = 0;
  server.handle = (exchange) => {
    const hasCondition = exchange.headers["if-none-match"] ?? exchange.headers["if-match"];
    if (hasCondition || !(isPut(exchange) || isCompletion(exchange))) return asS3(exchange);
    return (refusals++, failure(403, "AccessDenied"));
  };
  await sendEveryKind(await open());
  expect(refusals).toBe(1);
});

test("a write that is denied either way is a denial", async () => {
  server.handle = () => failure(403, "AccessDenied");
  await expect((await open()).put("a", toUtf8("x"))).rejects.toMatchObject({
    code: "STORAGE_DENIED",
  });
});

test("requesterPays is in every request, and is signed", async () => {
  await sendEveryKind(await open({ requesterPays: true }));
  expect(valuesOf("request-payer")).toEqual(["requester"]);
  expect(server.seen[0].headers.authorization).toContain("x-amz-request-payer");
});

test("a clock that is an hour off is corrected", async () => {
  const now = new Date(Date.now() + 3_600_000);
  server.handle = (exchange) => {
    const stamp = exchange.headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:");
    const isSkewed = Math.abs(Date.parse(stamp) - +now) > 900_000;
    const reply = isSkewed ? failure(403, "RequestTimeTooSkewed") : asS3(exchange);
    return { ...reply, headers: { ...reply.headers, date: now.toUTCString() } };
  };
  expect(await (await open()).head("a")).toBeUndefined();
  expect((await (await open()).putIfAbsent("a", toUtf8("x"))).created).toBe(true);
});

test.each([301, 307, 400])("a %d that names the region is followed, once", async (status) => {
  let redirects = 0;
  server.handle = (exchange) =>
    exchange.headers.authorization.includes("/ap-south-1/")
      ? asS3(exchange)
      : (redirects++, { status, headers: { "x-amz-bucket-region": "ap-south-1" } });
  await (await open()).head("a");
  await (await open()).put("a", toUtf8("x"));
  expect([redirects, bucket.objects.size]).toEqual([1, 1]);
});

test("completing an upload may take longer than the time-out", async () => {
  const folder = await open({ timeoutMs: 1000 });
  server.handle = async (exchange) => {
    if (isCompletion(exchange)) await sleep(1200);
    return asS3(exchange);
  };
  await folder.put("large", LARGE);
  expect(bucket.objects.get("t/large").bytes).toHaveLength(LARGE.length);
});

test("parts grow on S3, and keep their size on R2", async () => {
  const growthAt = async (endpoint) => {
    const client = new S3Client(await connectS3({ endpoint, credentials, region: "auto" }), "lake");
    return partSize(2000, client.needsEqualParts) / partSize(0, client.needsEqualParts);
  };
  expect(await growthAt("https://account.r2.cloudflarestorage.com")).toBe(1);
  expect(await growthAt(undefined)).toBe(4);
});

test("S3 and the parts of a GCS upload go through the environment's proxy", async () => {
  jest.replaceProperty(process, "env", { HTTP_PROXY: server.origin });
  server.handle = (each) => asS3({ ...each, url: each.url.replace("http://s3.invalid", "") });
  await sendEveryKind(await open({ endpoint: "http://s3.invalid" }));
  server.handle = () => ({ status: 200 });
  const part = { index: 0, offset: 0, bytes: Buffer.from("x"), isLast: true };
  await resumableUpload("http://gcs.invalid/session").put(part, new AbortController().signal);
  const hosts = new Set(server.seen.map(({ url }) => new URL(url).host));
  expect([...hosts]).toEqual(["s3.invalid", "gcs.invalid"]);
});

test("an https: endpoint is reached by a tunnel", async () => {
  jest.replaceProperty(process, "env", { HTTPS_PROXY: server.origin });
  const tunnels = [];
  server.server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.end("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
  });
  const folder = await open({ endpoint: "https://s3.invalid" });
  await expect(folder.head("a")).rejects.toMatchObject({ code: "STORAGE_DENIED" });
  expect(tunnels).toEqual(["s3.invalid:443"]);
});

describe("ranges of one object", () => {
  const text = async (folder, start, path = "a") =>
    String(Buffer.from((await folder.getRange(path, { start, end: start + 2 })).bytes));
  const reads = () => server.seen.filter(({ method }) => method === "GET");
  /** The SDK numbers each request that it builds. */
  const built = () => new Set(reads().map(({ headers }) => headers["amz-sdk-invocation-id"])).size;

  async function stored(options?) {
    const folder = await open(options);
    await folder.put("a", toUtf8("abcdef"));
    expect(await text(folder, 0)).toBe("ab");
    return folder;
  }

  test("share a signature, which leaves the range out", async () => {
    const folder = await stored();
    const { meta } = await folder.getRange("a", { start: 1, end: 2 });
    expect([await text(folder, 2), await text(folder, 4), built()]).toEqual(["cd", "ef", 1]);
    expect(meta).toEqual(await folder.head("a"));
    expect(reads()[0].headers.authorization).not.toContain("range");
  });

  test("show a replaced or deleted object at once", async () => {
    const folder = await stored();
    await folder.put("a", toUtf8("uvwxyz"));
    expect(await text(folder, 2)).toBe("wx");
    await folder.delete(["a"]);
    expect(await folder.getRange("a", { start: 0, end: 2 })).toBeUndefined();
  });

  test("are signed again when the signature is refused", async () => {
    const folder = await stored();
    const id = ({ headers }) => headers["amz-sdk-invocation-id"];
    server.handle = (each) =>
      id(each) === id(reads()[0]) ? failure(400, "ExpiredToken") : asS3(each);
    expect([await text(folder, 2), await text(folder, 4), built()]).toEqual(["cd", "ef", 2]);
  });

  test("never use the signature of other credentials", async () => {
    await stored();
    await text(await open({ credentials: { ...credentials, accessKeyId: "OTHER" } }), 2);
    expect(reads()[1].headers.authorization).toContain("Credential=OTHER/");
  });

  test("each go to a remote signer", async () => {
    const ranges = [];
    const sign = async (request) => (ranges.push(request.headers.range), request);
    await text(await stored({ credentials: undefined, sign }), 2);
    expect(ranges.filter(Boolean)).toEqual(["bytes=0-1", "bytes=2-3"]);
  });
});
