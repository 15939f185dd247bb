import { randomUUID } from "node:crypto";
import { inspect } from "node:util";
import { ContainerSASPermissions } from "@azure/storage-blob";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { fromUtf8, openFolder, toUtf8 } from "#storage";
import { openAccount } from "../src/azure/azure-account.js";
import { parseLocation } from "../src/location.js";
import { startAzurite } from "./support/azurite.js";
import { testCloudContract } from "./support/cloud-contract.js";
import { isolateEnvironment } from "./support/environment.js";
import { startProxy } from "./support/http-proxy.js";
import { listPaths, testStoreContract } from "./support/store-contract.js";

let azurite;
beforeAll(async () => (azurite = await startAzurite()));
afterAll(() => azurite.stop());
isolateEnvironment();

const origin = () => new URL(azurite.account.endpoint).origin;
const openThrough = (proxy, name, options) =>
  openFolder(azurite.url(name), {
    azure: { ...azurite.account, endpoint: `${proxy}/${azurite.account.accountName}`, ...options },
  });

async function sasToken(permissions) {
  const url = await azurite.container.generateSasUrl({
    permissions: ContainerSASPermissions.parse(permissions),
    expiresOn: new Date(Date.now() + 3_600_000),
  });
  return new URL(url).search;
}

async function expectToWrite(azure, url = azurite.url(randomUUID())) {
  const folder = await openFolder(url, { azure });
  await folder.putIfAbsent("a", toUtf8("x"));
  expect(fromUtf8((await folder.get("a")).bytes)).toBe("x");
}

describe("contract", () =>
  testStoreContract((name) => openFolder(azurite.url(name), azurite.storage)));
describe("faults", () => testCloudContract({ origin, open: openThrough }));

describe("credentials", () => {
  test("a SAS, alone or in a connection string", async () => {
    const { endpoint } = azurite.account;
    const sas = await sasToken("rwdlc");
    await expectToWrite({ endpoint, sasToken: sas });
    await expectToWrite({
      connectionString: `BlobEndpoint=${endpoint};SharedAccessSignature=${sas.slice(1)}`,
    });
  });

  test("a SAS that a function renews", async () => {
    let sas = await sasToken("r");
    const azure = { endpoint: azurite.account.endpoint, sasToken: async () => sas };
    const folder = await openFolder(azurite.url("renewed"), { azure });
    await expect(folder.put("a", toUtf8("x"))).rejects.toMatchObject({ code: "STORAGE_DENIED" });
    sas = await sasToken("rw");
    await folder.put("a", toUtf8("x"));
  });

  test("from the environment", async () => {
    const { accountName, accountKey, endpoint } = azurite.account;
    process.env.AZURE_STORAGE_SERVICE_ENDPOINT = endpoint;
    process.env.AZURE_STORAGE_SAS_TOKEN = await sasToken("rwdlc");
    await expectToWrite({});
    delete process.env.AZURE_STORAGE_SAS_TOKEN;
    Object.assign(process.env, {
      AZURE_STORAGE_ACCOUNT: accountName,
      AZURE_STORAGE_KEY: accountKey,
    });
    await expectToWrite({});
    Object.assign(process.env, { AZURE_STORAGE_KEY: "d3Jvbmc=" }, azurite.env);
    await expectToWrite({}, `abfss://lake@${accountName}.dfs.core.windows.net/${randomUUID()}`);
  });

  test("a token credential goes to the Blob endpoint of the URL's account", async () => {
    const credential = { getToken: async () => null };
    for (const suffix of ["core.windows.net", "core.chinacloudapi.cn"]) {
      const location = parseLocation(`abfss://lake@acme.dfs.${suffix}/t`);
      const service = await (await openAccount(location, { credential })).service();
      expect(service.url).toBe(`https://acme.blob.${suffix}/`);
      expect(service.credential).toBe(credential);
    }
  });

  test("a wrong key or a read-only SAS is denied, and not shown", async () => {
    const accountKey = btoa("this is not the key of the account");
    const sas = await sasToken("rl");
    const signature = /sig=([^&]+)/.exec(sas)[1];
    const { endpoint } = azurite.account;
    for (const azure of [
      { ...azurite.account, accountKey },
      { endpoint, sasToken: sas },
    ]) {
      const folder = await openFolder(azurite.url("t"), { azure });
      const error = await folder.put("a", toUtf8("x")).catch((error) => error);
      expect(error.code).toBe("STORAGE_DENIED");
      const shown = inspect([error, folder], { depth: 20, showHidden: true });
      for (const secret of [accountKey, signature, decodeURIComponent(signature)]) {
        expect(shown).not.toContain(secret);
      }
    }
  });

  test.each([
    ["az://lake/t", {}, /account's name/],
    ["az://lake/t", { connectionString: "AccountKey=SECRET" }, /connection string is not valid/],
    ["az://lake/t", { accountKey: "SECRET", sasToken: "SECRET" }, /only one/],
    ["az://lake/t", { acountKey: "SECRET" }, /no option "acountKey"/],
    ["az://lake/t", { anonymous: true, endpoint: "http://127.0.0.1/a?sig=SECRET" }, /query/],
    ["az://lake/t", { credential: {}, endpoint: "http://127.0.0.1/a" }, /https/],
    ["az://lake/t?sig=SECRET", {}, /query string/],
    ["abfss://lake@acme.dfs.example.invalid/t", { sasToken: "SECRET" }, /not on a host of Azure/],
  ])("%s with %j is refused", async (url, azure, message) => {
    const error = await openFolder(url, { azure }).catch((error) => error);
    expect(error).toMatchObject({
      code: "INVALID_ARGUMENT",
      message: expect.stringMatching(message),
    });
    expect(inspect(error)).not.toContain("SECRET");
  });

  test("one account's credentials never stand in for another's", async () => {
    const elsewhere = "abfss://lake@other.dfs.core.windows.net/t";
    await expect(openFolder(elsewhere, azurite.storage)).rejects.toThrow(/account "other"/);
    const folder = await openFolder(azurite.url("t"), azurite.storage);
    expect(folder.locate(`${elsewhere}/a`)).toBe(`${elsewhere}/a`);
    expect(folder.locate("abfss://lake@varvetest.dfs.core.windows.net/t/a")).toBe("a");
    await expect(folder.get(`${elsewhere}/a`)).rejects.toMatchObject({
      code: "UNSUPPORTED_FEATURE",
    });
  });
});

test("a missing container is an error, not an empty folder", async () => {
  const folder = await openFolder("az://absent/t", azurite.storage);
  for (const call of [() => folder.get("a"), () => folder.head("a"), () => listPaths(folder)]) {
    await expect(call()).rejects.toThrow(/container does not exist/);
  }
});

test("the folders of ADLS are not objects", async () => {
  const metadata = { hdi_isfolder: "true" };
  await azurite.container.getBlockBlobClient("adls/day=1").upload("", 0, { metadata });
  const folder = await openFolder(azurite.url("adls"), azurite.storage);
  await folder.put("day=1/a", toUtf8("x"));
  expect(await listPaths(folder)).toEqual(["day=1/a"]);
  expect(await listPaths(folder, "", { shallow: true })).toEqual([]);
  expect([await folder.head("day=1"), await folder.get("day=1")]).toEqual([undefined, undefined]);
});

test("a partition folder of ADLS goes with its last file", async () => {
  const metadata = { hdi_isfolder: "true" };
  const folders = ["hns", "hns/a=1", "hns/a=1/b=1", "hns/a=1/b=2"];
  for (const name of folders) {
    await azurite.container.getBlockBlobClient(name).upload("", 0, { metadata });
  }
  const left = async () => {
    const names = [];
    for await (const { name } of azurite.container.listBlobsFlat({ prefix: "hns" }))
      names.push(name);
    return names.filter((name) => folders.includes(name));
  };
  const folder = await openFolder(azurite.url("hns"), azurite.storage);
  for (const path of ["a=1/b=1/x", "a=1/b=2/x", "c=1", "c=1/x"])
    await folder.put(path, toUtf8("x"));
  await folder.delete(["a=1/b=1/x", "c=1/x"]);
  expect(await left()).toEqual(["hns", "hns/a=1", "hns/a=1/b=2"]);
  await folder.delete(["a=1/b=2/x"]);
  expect([await left(), await listPaths(folder)]).toEqual([["hns"], ["c=1"]]);
});

test("a listing follows its pages", async () => {
  const proxy = await startProxy(origin());
  try {
    // A SAS leaves the page size unsigned, so that the proxy can lower it.
    proxy.handle = (exchange, forward) => {
      if (exchange.url.includes("comp=list")) exchange.url += "&maxresults=2";
      return forward();
    };
    const options = { accountKey: undefined, sasToken: await sasToken("rwl") };
    const folder = await openThrough(proxy.origin, "paged", options);
    const paths = ["a", "b", "c", "d", "e"];
    for (const path of paths) await folder.put(path, toUtf8("x"));
    proxy.seen = [];
    expect(await listPaths(folder)).toEqual(paths);
    expect(await listPaths(folder, "", { shallow: true, startAfter: "a" })).toEqual(paths.slice(1));
    expect(proxy.seen).toHaveLength(6);
  } finally {
    await proxy.stop();
  }
});
