/** Storage options from the settings that a catalog gives with a table. */
import type { AzureOptions, GcsOptions, S3Options, StorageOptions } from "#storage";
import { type Lease, Renewed } from "./renewed.js";
import type { Settings } from "./rest-client.js";

/** Credentials that state no expiry are asked for again after about this long. */
const ASSUMED_LIFETIME_MS = 15 * 60_000;
const AZURE_ACCOUNT = /^\w+:\/\/[^/@]*@([^./]+)/;

/**
 * Merges storage settings. Credentials for the location override the table's settings, which
 * override the catalog's.
 */
export function settingsFor(
  location: string,
  catalog: Settings,
  reply: Record<string, unknown>,
): Settings {
  const offered = (reply["storage-credentials"] ?? []) as { prefix: string; config: Settings }[];
  const [best] = offered
    .filter(({ prefix }) => `${location}/`.startsWith(prefix))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  return { ...catalog, ...(reply.config as Settings | undefined), ...best?.config };
}

/** Whether the user gave storage credentials, in which case the catalog is not asked for any. */
export function hasCredentials({ s3, azure, gcs }: StorageOptions): boolean {
  return [s3, azure, gcs].some((options) => options && namesIdentity(options));
}

function namesIdentity(options: object): boolean {
  const places = ["endpoint", "region", "forcePathStyle", "maxRetries", "accountName"];
  return Object.entries(options).some(([name, value]) => value && !places.includes(name));
}

/**
 * Builds storage options in which the user's own override the catalog's. `reload` renews
 * credentials.
 */
export function vendedStorage(
  location: string,
  own: StorageOptions,
  first: Settings,
  reload: () => Promise<Settings>,
): StorageOptions {
  const renewed = new Renewed(async () => leaseOf(await reload()), leaseOf(first));
  const vends = (service: object | undefined) => !service || !namesIdentity(service);
  const current = () => renewed.get();
  return {
    ...own,
    s3: { ...s3Place(first), ...(vends(own.s3) && s3Keys(first, current)), ...own.s3 },
    azure: { ...(vends(own.azure) && azureToken(location, first, current)), ...own.azure },
    gcs: { ...(vends(own.gcs) && gcsToken(first, current)), ...own.gcs },
  };
}

function leaseOf(settings: Settings): Lease<Settings> {
  const times = Object.entries(settings)
    .filter(([key]) => /token-expires-at/.test(key))
    .map(([, text]) => Number(text))
    .filter((time) => time > 0);
  const expiresAt = times.length > 0 ? Math.min(...times) : Date.now() + ASSUMED_LIFETIME_MS;
  return { value: settings, expiresAt };
}

function s3Place(settings: Settings): S3Options {
  const { "s3.endpoint": endpoint, "s3.path-style-access": pathStyle } = settings;
  const region = settings["s3.region"] ?? settings["client.region"];
  return {
    ...(endpoint && { endpoint }),
    ...(region && { region }),
    ...(pathStyle && { forcePathStyle: pathStyle.toLowerCase() === "true" }),
  };
}

function s3Keys(first: Settings, current: () => Promise<Settings>): S3Options | undefined {
  if (!first["s3.access-key-id"]) return undefined;
  return {
    async credentials() {
      const settings = await current();
      return {
        accessKeyId: settings["s3.access-key-id"]!,
        secretAccessKey: settings["s3.secret-access-key"]!,
        sessionToken: settings["s3.session-token"],
        expiration: new Date(leaseOf(settings).expiresAt!),
      };
    },
  };
}

function azureToken(
  location: string,
  first: Settings,
  current: () => Promise<Settings>,
): AzureOptions | undefined {
  const account = AZURE_ACCOUNT.exec(location)?.[1];
  // The key ends in the account's name, or in its whole host name.
  const key = Object.keys(first).find((each) =>
    `${each}.`.startsWith(`adls.sas-token.${account}.`),
  );
  return key === undefined ? undefined : { sasToken: async () => (await current())[key]! };
}

function gcsToken(first: Settings, current: () => Promise<Settings>): GcsOptions | undefined {
  const key = "gcs.oauth2.token";
  return first[key] ? { accessToken: async () => (await current())[key]! } : undefined;
}
