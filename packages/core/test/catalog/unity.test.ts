/** What Unity Catalog's open-source server cannot show on local disk, against scripted replies. */
import { afterEach, beforeEach, expect, test } from "@jest/globals";
import { catalogFromUrl } from "varve";
import { UnityDriver } from "../../src/catalog/unity/unity-driver.js";
import { failureOf } from "../support/tables.js";
import { startHttp } from "./faults.js";

const TABLE = { namespace: ["main", "db"], name: "t" };

let server, info, vend;
beforeEach(async () => {
  info = {
    table_id: "id",
    table_type: "EXTERNAL",
    data_source_format: "DELTA",
    storage_location: "s3://b/t",
  };
  server = await startHttp(({ url, json }) => {
    if (url === "/oidc/v1/token") return { json: { access_token: "issued" } };
    return url.endsWith("-credentials") ? vend(json) : { json: info };
  });
});
afterEach(() => server.stop());

const storageAt = (location, options = {}) =>
  new UnityDriver(`unity+${server.origin}`, options).storageFor(TABLE, location, {});

test("a reader gets credentials to read, which are renewed as they expire", async () => {
  let issued = 0;
  vend = ({ operation }) => {
    if (operation !== "READ") return { status: 403 };
    const aws_temp_credentials = {
      access_key_id: `key${++issued}`,
      secret_access_key: "s",
      session_token: "t",
    };
    return {
      json: {
        aws_temp_credentials,
        expiration_time: Date.now() + (issued === 1 ? -1000 : 3_600_000),
      },
    };
  };
  const { s3 } = await storageAt("s3://b/t", { oauth: { clientId: "id", clientSecret: "secret" } });
  expect(await s3.credentials()).toMatchObject({ accessKeyId: "key2", sessionToken: "t" });
  expect(await s3.credentials()).toMatchObject({ accessKeyId: "key2" });
  expect(server.requests[0].body).toContain("scope=all-apis");
  expect(server.requests.at(-1)).toMatchObject({
    headers: { authorization: "Bearer issued" },
    json: { table_id: "id" },
  });
});

test("Azure and GCS get their tokens, and the user's own credentials are left alone", async () => {
  vend = () => ({
    json: {
      azure_user_delegation_sas: { sas_token: "sas" },
      gcp_oauth_token: { oauth_token: "gcs" },
    },
  });
  const { azure, gcs } = await storageAt("abfss://c@lake.dfs.core.windows.net/t");
  expect([await azure.sasToken(), await gcs.accessToken()]).toEqual(["sas", "gcs"]);
  expect(await storageAt("s3://b/t", { storage: { s3: { profile: "own" } } })).toBeUndefined();
});

test("a refusal to vend is an error, and not a reason to try the environment's credentials", async () => {
  vend = () => ({
    status: 403,
    json: { error_code: "PERMISSION_DENIED", message: "No EXTERNAL USE SCHEMA" },
  });
  await expect(storageAt("s3://b/t")).rejects.toThrow("No EXTERNAL USE SCHEMA");
});

test.each([
  [{ row_filter: { function_name: "f" } }, "row filter"],
  [{ columns: [{ mask: { function_name: "f" } }] }, "column mask"],
  [{ table_type: "VIEW", data_source_format: null }, "VIEW"],
])("a table with %j is refused", async (facts, reason) => {
  Object.assign(info, facts);
  const error = await failureOf(catalogFromUrl(`unity+${server.origin}`).openTable("main.db", "t"));
  expect(error).toMatchObject({
    code: "UNSUPPORTED_FEATURE",
    message: expect.stringContaining(reason),
  });
});
