import { readFile } from "node:fs/promises";
import type { Storage } from "@google-cloud/storage";
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import { loadGcs } from "../cloud/load-sdks.js";
import type { GcsOptions } from "../options.js";

/**
 * The SDK sends anonymous requests only to a custom endpoint. The port makes this one look custom.
 */
const PUBLIC_ENDPOINT = "https://storage.googleapis.com:443";
/**
 * Dummy credentials that make the SDK build an OAuth 2 client, which it does not export. They are
 * never sent.
 */
const BLANK_USER = {
  type: "authorized_user",
  client_id: "-",
  client_secret: "-",
  refresh_token: "-",
};

export interface GcsConnection {
  readonly storage: Storage;
  readonly secrets: () => (string | undefined)[];
}

interface KeyFile {
  private_key?: string;
  client_secret?: string;
  refresh_token?: string;
}

export async function connectGcs(options: GcsOptions): Promise<GcsConnection> {
  refuseConflictingCredentials("gcs", options, [
    "credentials",
    "keyFilename",
    "accessToken",
    "anonymous",
  ]);
  const { accessToken } = options;
  const emulator = options.endpoint ? undefined : fromEnvironment("STORAGE_EMULATOR_HOST");
  const given = options.endpoint ?? emulator?.replace(/^(?!https?:)/, "http://");
  const endpoint = given && checkEndpoint("GCS", given);
  const isNamed = Boolean(options.credentials ?? options.keyFilename ?? accessToken);
  const anonymous = options.anonymous ?? (emulator !== undefined && !isNamed);
  const credentials = anonymous ? undefined : await credentialsOf(options);
  const gcs = await loadGcs();
  const storage = new gcs.Storage({
    apiEndpoint: endpoint ?? (anonymous ? PUBLIC_ENDPOINT : undefined),
    useAuthWithCustomEndpoint: !anonymous,
    credentials,
    // Objects need no project, and without one the SDK would ask gcloud and the metadata server.
    projectId: "unused",
    retryOptions: { autoRetry: false },
  });
  // Without this, the SDK sends some requests to STORAGE_EMULATOR_HOST, and leaves out this path.
  storage.baseUrl = `${storage.apiEndpoint}/storage/v1`;
  if (accessToken) return { storage, secrets: await useAccessToken(storage, accessToken) };
  const { private_key, client_secret, refresh_token } = credentials ?? {};
  return { storage, secrets: () => [private_key, client_secret, refresh_token] };
}

async function credentialsOf(options: GcsOptions): Promise<KeyFile | undefined> {
  if (options.accessToken) return BLANK_USER;
  const keyFile = options.keyFilename ?? fromEnvironment("GOOGLE_APPLICATION_CREDENTIALS");
  return options.credentials ?? (keyFile === undefined ? undefined : readKeyFile(keyFile));
}

async function useAccessToken(
  storage: Storage,
  accessToken: NonNullable<GcsOptions["accessToken"]>,
): Promise<GcsConnection["secrets"]> {
  let token: string | undefined;
  const client = await storage.authClient.getClient();
  client.setCredentials({});
  Object.assign(client, {
    async refreshHandler() {
      token = typeof accessToken === "string" ? accessToken : await accessToken();
      return { access_token: token, expiry_date: Date.now() };
    },
  });
  return () => [token];
}

/**
 * Reads a key file. The SDK's errors would quote its path and contents, and either may be the
 * secret.
 */
async function readKeyFile(path: string): Promise<KeyFile> {
  try {
    return JSON.parse(await readFile(path, "utf8")) as KeyFile;
  } catch (error) {
    const reason = (error as NodeJS.ErrnoException).code ?? "not JSON";
    throw invalidOption(
      `The GCS key file cannot be read (${reason}). keyFilename and GOOGLE_APPLICATION_CREDENTIALS take the path of a JSON key file.`,
    );
  }
}
