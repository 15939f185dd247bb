import { win32 } from "node:path";
import { expect, test } from "@jest/globals";
import { openFolder } from "#storage";
import { openAccount } from "../src/azure/azure-account.js";
import { locationOfPath, pathOfLocation } from "../src/local/file-locations.js";
import { formatLocation, parseLocation } from "../src/location.js";
import { isolateEnvironment } from "./support/environment.js";

isolateEnvironment();

test.each([
  [String.raw`C:\data\t`, "file:///C:/data/t", String.raw`C:\data\t`],
  [String.raw`\\?\C:\data\t`, "file:///C:/data/t", String.raw`C:\data\t`],
  [String.raw`\\host\share\t`, "file://host/share/t", String.raw`\\host\share\t`],
  ["//host/share/t", "file://host/share/t", String.raw`\\host\share\t`],
  [String.raw`\\?\UNC\host\share\t`, "file://host/share/t", String.raw`\\host\share\t`],
  [String.raw`\\localhost\c$\t`, "file://127.0.0.1/c$/t", String.raw`\\127.0.0.1\c$\t`],
])("on Windows, %s is %s", (path, url, back) => {
  expect(formatLocation(locationOfPath(path, win32))).toBe(url);
  expect(pathOfLocation(parseLocation(url), win32)).toBe(back);
});

test("on Windows, a file URL without a drive or a host names no folder", () => {
  expect(pathOfLocation(parseLocation("file:////host/share/t"), win32)).toBeUndefined();
});

const credential = { getToken: async () => null };
const PRIVATE = `${"ab".repeat(16)}.zab`;

test.each([
  ["onelake.dfs", "onelake.blob"],
  ["westus-onelake.dfs", "westus-onelake.blob"],
  ["api.onelake", "api.onelake"],
  [`${PRIVATE}.dfs`, `${PRIVATE}.blob`],
])("OneLake's host %s is reached at %s, whatever account the environment has", async (host, to) => {
  process.env.AZURE_STORAGE_CONNECTION_STRING = "UseDevelopmentStorage=true";
  process.env.AZURE_STORAGE_SERVICE_ENDPOINT = "https://127.0.0.1";
  const location = parseLocation(`abfss://sales@${host}.fabric.microsoft.com/a.Lakehouse/Tables/t`);
  const { name, endpoint } = await openAccount(location, { credential });
  expect([name, new URL(endpoint).host]).toEqual(["onelake", `${to}.fabric.microsoft.com`]);
});

test("OneLake's https: URL is its abfss: one", async () => {
  const open = (path) =>
    openFolder(`https://onelake.dfs.fabric.microsoft.com/${path}`, { azure: { credential } });
  expect((await open("sales/a.Lakehouse/Files/x%20y")).url).toBe(
    "abfss://sales@onelake.dfs.fabric.microsoft.com/a.Lakehouse/Files/x y",
  );
  await expect(open("My%20Sales/a.Lakehouse/Tables/t")).rejects.toThrow("GUID");
});
