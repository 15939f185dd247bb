/** The temporary storage credentials that Unity Catalog vends, under Iceberg's names for them. */
import type { RequestOptions } from "#storage";
import type { Settings, VendedAccess } from "../../format/vended-storage.js";
import { isSuccess, isTransient } from "../../runtime/http/http.js";
import type { UnityClient } from "./unity-client.js";

interface TemporaryCredentials {
  readonly aws_temp_credentials?: Settings | null;
  readonly r2_temp_credentials?: Settings | null;
  readonly azure_user_delegation_sas?: Settings | null;
  readonly azure_aad?: Settings | null;
  readonly gcp_oauth_token?: Settings | null;
  readonly expiration_time?: number | null;
}

interface DeltaCredential {
  readonly prefix: string;
  readonly config?: Settings;
  readonly "expiration-time-ms"?: number;
}

const EXPIRY = "token-expires-at-ms";

/**
 * Asks for the first of `operations` that the user is allowed, so that a reader needs no right to
 * write. `subject` is a table's id, or a path.
 */
export async function temporaryCredentials(
  client: UnityClient,
  subject: { table_id: string } | { url: string },
  operations: readonly string[],
  options: RequestOptions = {},
): Promise<VendedAccess> {
  const path = [
    "table_id" in subject ? "temporary-table-credentials" : "temporary-path-credentials",
  ];
  const [operation, ...fallbacks] = operations;
  const reply = await client.call("POST", path, {
    ...options,
    json: { ...subject, operation },
    repeatable: true,
  });
  if (!isSuccess(reply) && !isTransient(reply)) {
    if (fallbacks.length > 0) return temporaryCredentials(client, subject, fallbacks, options);
    throw client.http.failure(
      reply,
      "Ask for the privilege in the catalog, or give storage credentials of your own.",
    );
  }
  const vended = client.http.json(reply) as TemporaryCredentials;
  const keys = vended.aws_temp_credentials ?? vended.r2_temp_credentials;
  const settings = {
    "s3.access-key-id": keys?.access_key_id,
    "s3.secret-access-key": keys?.secret_access_key,
    "s3.session-token": keys?.session_token ?? undefined,
    "adls.sas-token": vended.azure_user_delegation_sas?.sas_token,
    "adls.token": vended.azure_aad?.aad_token,
    "gcs.oauth2.token": vended.gcp_oauth_token?.oauth_token,
    [EXPIRY]: String(vended.expiration_time),
  };
  return { settings, credentials: [] };
}

/** The credentials in a reply of the Delta API. */
export function deltaCredentials(reply: Record<string, unknown>): VendedAccess {
  const vended = (reply["storage-credentials"] ?? []) as DeltaCredential[];
  const credentials = vended.map(({ prefix, config = {}, "expiration-time-ms": expiry }) => ({
    prefix,
    config: {
      ...config,
      "adls.sas-token": config["azure.sas-token"],
      "gcs.oauth2.token": config["gcs.oauth-token"],
      [EXPIRY]: String(expiry),
    },
  }));
  return { settings: {}, credentials };
}
