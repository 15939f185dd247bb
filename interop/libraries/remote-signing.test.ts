/** A scripted REST catalog holds the keys to a real S3 server, which checks each signature. */
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { RestCatalog } from "varve";
import { startMockCatalog } from "../../packages/core/test/iceberg/mock-catalog.js";
import { startMinio } from "../support/minio.js";

let minio, mock;
beforeAll(async () => {
  [minio, mock] = await Promise.all([startMinio(), startMockCatalog()]);
}, 600_000);
afterAll(() => Promise.all([minio?.stop(), mock?.stop()]));

async function sign({ method, uri, region, headers }) {
  const { credentials } = minio.storage.s3;
  const signer = new SignatureV4({
    service: "s3",
    region,
    credentials,
    sha256: Sha256,
    uriEscapePath: false,
  });
  const { protocol, hostname, pathname: path, searchParams } = new URL(uri);
  const mapValues = (object, change) =>
    Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
  const request = { method, protocol, hostname, path, query: Object.fromEntries(searchParams) };
  const signed = await signer.sign({ ...request, headers: mapValues(headers, String) });
  return { json: { uri, headers: mapValues(signed.headers, (value) => [value]) } };
}

test("a table is written, read and vacuumed with no keys on the client", async () => {
  const { endpoint, region } = minio.storage.s3;
  const config = {
    "s3.endpoint": endpoint,
    "client.region": region,
    "s3.path-style-access": "true",
  };
  mock.tableExtras = () => ({
    config: { ...config, "s3.remote-signing-enabled": "true", token: "for-table" },
  });
  const isSigning = ({ path }) => path === "/api/v1/aws/s3/sign";
  mock.intercept = (request) => (isSigning(request) ? sign(request.json) : undefined);
  const catalog = new RestCatalog(mock.url);
  await catalog.createNamespace("db");
  const rows = [{ id: 1, part: "a b+c%" }];
  const table = await catalog.createTable("db", "t", {
    rows,
    partitionBy: ["part"],
    location: minio.url("signed"),
  });
  await table.append([{ id: 2, part: "é" }]);
  await table.delete({ where: "id = 2" });
  await table.vacuum({ retainMs: 0, minVersions: 1, allowShortRetention: true });
  expect(await table.scan().toArray()).toEqual([{ id: 1n, part: "a b+c%" }]);

  const signings = mock.requests.filter(isSigning);
  expect(new Set(signings.map(({ headers }) => headers.authorization))).toEqual(
    new Set(["Bearer for-table"]),
  );
  expect(signings.find(({ json }) => json.uri.includes("?delete")).json.body).toContain(
    "<Key>signed/",
  );

  mock.intercept = (request) => (isSigning(request) ? { status: 403 } : undefined);
  await expect(table.append(rows)).rejects.toThrow("403");
});
