/** Storage options from the settings that a catalog gives with a table, in Iceberg's spelling. */
import { VarveError } from "#errors";
import type {
  AzureOptions,
  GcsOptions,
  ObjectStore,
  OssOptions,
  S3Options,
  StorageOptions,
} from "#storage";
import { type Lease, Renewed } from "../runtime/http/renewed.js";
import { PrefixedStore } from "./prefixed-store.js";

export type Settings = Readonly<Record<string, string | undefined>>;

export interface VendedAccess {
  /** The catalog's settings, overridden by the table's. */
  readonly settings: Settings;
  /** Each overrides `settings` for the files whose URLs start with its prefix. */
  readonly credentials: readonly { readonly prefix: string; readonly config: Settings }[];
}

interface Vending {
  /** The table's folder. */
  readonly location: string;
  /** The user's options, which override the catalog's. */
  readonly own: StorageOptions | ObjectStore;
  readonly first: VendedAccess;
  /** Is called shortly before credentials expire. */
  readonly reload: () => Promise<VendedAccess>;
  /** Set if the catalog signs S3 requests, and so keeps its keys to itself. */
  readonly sign?: S3Options["sign"];
}

/** Credentials that state no expiry are asked for again after about this long. */
const ASSUMED_LIFETIME_MS = 15 * 60_000;
const AZURE_ACCOUNT = /^\w+:\/\/[^/@]*@([^./]+)/;
const BUCKET = /^\w+:\/\/[^/]*/;
/** The storage options that say who the user is. */
const IDENTITIES = [
  ...["credentials", "profile", "anonymous", "sign", "keyFilename", "accessToken"],
  ...["connectionString", "accountKey", "sasToken", "credential"],
];

/** Whether the user gave storage credentials, in which case the catalog is not asked for any. */
export function hasCredentials(storage: StorageOptions | ObjectStore): boolean {
  return (
    "putIfAbsent" in storage ||
    [storage.s3, storage.azure, storage.gcs, storage.oss].some(namesIdentity)
  );
}

function namesIdentity(options: object = {}): boolean {
  return Object.entries(options).some(([name, value]) => value && IDENTITIES.includes(name));
}

/** How to reach a table's files. Each file gets the credentials with the longest prefix of its URL. */
export function vendedStorage(vending: Vending): StorageOptions | ObjectStore {
  const { location, own, first, reload } = vending;
  if ("putIfAbsent" in own) return own;
  const renewed = new Renewed(async () => leaseOf(await reload()), leaseOf(first));
  const optionsAt = (url: string) =>
    optionsFrom(vending, own, settingsAt(url, first), async () =>
      settingsAt(url, await renewed.get()),
    );
  const [bucket] = BUCKET.exec(location) ?? [];
  const home = plain(`${location}/`);
  const others = first.credentials
    .map(({ prefix }) => plain(prefix))
    .filter((prefix) => bucket && prefix.startsWith(`${plain(bucket)}/`));
  if (others.every((prefix) => home.startsWith(prefix)) && others.length <= 1)
    return optionsAt(home);
  const keyPrefixes = ["", ...others.map((prefix) => prefix.slice(plain(bucket!).length + 1))];
  return new PrefixedStore(bucket!, keyPrefixes, (key) => optionsAt(`${bucket}/${key}`));
}

/** Engines spell the same bucket in several ways. */
function plain(url: string): string {
  return url.replace(/^s3[an]:/, "s3:");
}

function settingsAt(url: string, { settings, credentials }: VendedAccess): Settings {
  const [best] = credentials
    .filter(({ prefix }) => plain(url).startsWith(plain(prefix)))
    .sort((a, b) => b.prefix.length - a.prefix.length);
  return { ...settings, ...best?.config };
}

function optionsFrom(
  { location, sign }: Vending,
  own: StorageOptions,
  first: Settings,
  current: () => Promise<Settings>,
): StorageOptions {
  const account = AZURE_ACCOUNT.exec(location)?.[1] ?? own.azure?.accountName;
  const s3Identity = sign ? { sign } : s3Keys(first, current);
  return {
    ...own,
    s3: {
      ...s3Place(first, own.s3),
      ...(!namesIdentity(own.s3) && s3Identity),
      ...own.s3,
      ...s3Encryption(first, own.s3),
    },
    azure: { ...(!namesIdentity(own.azure) && azureAccess(account, first, current)), ...own.azure },
    gcs: {
      ...(first["gcs.service.host"] && { endpoint: first["gcs.service.host"] }),
      ...(!namesIdentity(own.gcs) && gcsToken(first, current)),
      ...own.gcs,
    },
    oss: {
      ...(first["oss.endpoint"] && { endpoint: first["oss.endpoint"] }),
      ...(!namesIdentity(own.oss) && ossKeys(first, current)),
      ...own.oss,
    },
  };
}

function leaseOf(access: VendedAccess): Lease<VendedAccess> {
  const all = [access.settings, ...access.credentials.map(({ config }) => config)];
  return { value: access, expiresAt: expiryOf(all.flatMap((each) => Object.entries(each))) };
}

function expiryOf(settings: [string, string | undefined][]): number {
  const times = settings
    .filter(([key]) => /token-expires-at/.test(key))
    .map(([, text]) => Number(text))
    .filter((time) => time > 0);
  return times.length > 0 ? Math.min(...times) : Date.now() + ASSUMED_LIFETIME_MS;
}

export function isTrue(setting: string | undefined): boolean {
  return setting?.toLowerCase() === "true";
}

function s3Place(settings: Settings, own: S3Options = {}): S3Options {
  const { "s3.endpoint": endpoint, "s3.path-style-access": pathStyle } = settings;
  const region = settings["s3.region"] ?? settings["client.region"];
  // With an endpoint, path style is on by default in Varve's options and off in Iceberg's.
  const setsStyle = pathStyle || (endpoint && own.endpoint === undefined);
  return {
    ...(endpoint && { endpoint }),
    ...(region && { region }),
    ...(setsStyle && { forcePathStyle: isTrue(pathStyle) }),
  };
}

/** The user's own choice of encryption replaces the catalog's as a whole. */
function s3Encryption(settings: Settings, own: S3Options = {}): S3Options {
  if (own.serverSideEncryption ?? own.kmsKeyId ?? own.customerKey) return {};
  const key = settings["s3.sse.key"] || undefined;
  const type = settings["s3.sse.type"]?.toLowerCase() || "none";
  if (type === "none") return {};
  if (type === "s3") return { serverSideEncryption: "AES256" };
  if (type === "kms") return { serverSideEncryption: "aws:kms", kmsKeyId: key };
  if (type === "dsse-kms") return { serverSideEncryption: "aws:kms:dsse", kmsKeyId: key };
  if (type === "custom") return { serverSideEncryption: "sse-c", customerKey: key };
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `The catalog asks for the encryption s3.sse.type=${type}, which Varve does not know. Choose one with storage.s3.serverSideEncryption.`,
    { details: { feature: "s3.sse.type" } },
  );
}

function ossKeys(first: Settings, current: () => Promise<Settings>): OssOptions | undefined {
  if (!first["client.access-key-id"]) return undefined;
  return {
    async credentials() {
      const settings = await current();
      return {
        accessKeyId: settings["client.access-key-id"]!,
        secretAccessKey: settings["client.access-key-secret"]!,
        sessionToken: settings["client.security-token"],
        expiration: new Date(expiryOf(Object.entries(settings))),
      };
    },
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
        expiration: new Date(expiryOf(Object.entries(settings))),
      };
    },
  };
}

function azureAccess(
  account: string | undefined,
  first: Settings,
  current: () => Promise<Settings>,
): AzureOptions {
  // A key ends in the account's name, or in its whole host name, or stands for every account.
  const keyOf = (name: string) =>
    Object.keys(first).find((key) => `${key}.`.startsWith(`${name}.${account}.`)) ??
    (first[name] ? name : undefined);
  const [sas, connection] = [keyOf("adls.sas-token"), keyOf("adls.connection-string")];
  const address = connection && first[connection];
  // Iceberg's Java client takes the service's URL under this name, and PyIceberg the real thing.
  if (address && !/^https?:/.test(address)) return { connectionString: address };
  const place = { ...(address && { endpoint: address.replace(".dfs.", ".blob.") }) };
  if (sas) return { ...place, sasToken: async () => (await current())[sas]! };
  const accountKey = first["adls.auth.shared-key.account.key"] ?? first["adls.account-key"];
  if (accountKey) return { ...place, accountKey };
  if (!first["adls.token"]) return place;
  // A token that has expired already is not kept by the SDK, which then asks us each time.
  const getToken = async () => ({ token: (await current())["adls.token"]!, expiresOnTimestamp: 0 });
  return { ...place, credential: { getToken } };
}

function gcsToken(first: Settings, current: () => Promise<Settings>): GcsOptions | undefined {
  const key = "gcs.oauth2.token";
  if (first[key]) return { accessToken: async () => (await current())[key]! };
  return isTrue(first["gcs.no-auth"]) ? { anonymous: true } : undefined;
}
