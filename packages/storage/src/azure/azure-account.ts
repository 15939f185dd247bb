import type { BlobServiceClient } from "@azure/storage-blob";
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import { loadAzure, loadAzureIdentity } from "../cloud/load-sdks.js";
import type { Location } from "../location.js";
import type { AzureOptions } from "../options.js";
import { oneLakeEndpoint } from "./onelake.js";

const CREDENTIALS = [
  "connectionString",
  "accountKey",
  "sasToken",
  "credential",
  "anonymous",
] as const;
const PIPELINE = { retryOptions: { maxTries: 1 } };
/** Credentials go only to Azure's own hosts, unless the user names an endpoint. */
const AZURE_HOST =
  /@[a-z0-9-]+\.(?:dfs|blob)\.(core\.(?:windows\.net|chinacloudapi\.cn|usgovcloudapi\.net))$/i;

export interface AzureAccount {
  readonly name: string | undefined;
  readonly endpoint: string;
  /** Returns the client. It is called for each request, because a SAS token can be renewed. */
  readonly service: () => Promise<BlobServiceClient>;
  readonly secrets: () => (string | undefined)[];
}

export async function openAccount(location: Location, given: AzureOptions): Promise<AzureAccount> {
  refuseConflictingCredentials("azure", given, [...CREDENTIALS]);
  // The environment's keys and endpoint are those of a storage account, so OneLake gets neither.
  const oneLake = oneLakeEndpoint(location.origin);
  const own =
    oneLake && !given.connectionString ? { ...given, endpoint: given.endpoint ?? oneLake } : given;
  const options = oneLake || CREDENTIALS.some((name) => given[name]) ? own : withEnvironment(given);
  const account = options.connectionString
    ? await fromConnectionString(options.connectionString, options)
    : await fromParts(location, options);
  for (const wanted of [location.account, given.accountName?.toLowerCase()]) {
    if (wanted && account.name && wanted !== account.name) {
      throw invalidOption(
        `The table is in the storage account "${wanted}", but the credentials are for "${account.name}". Give those of "${wanted}".`,
      );
    }
  }
  return account;
}

function withEnvironment(options: AzureOptions): AzureOptions {
  return {
    ...options,
    connectionString: options.endpoint
      ? undefined
      : fromEnvironment("AZURE_STORAGE_CONNECTION_STRING"),
    accountKey: fromEnvironment("AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"),
    sasToken: fromEnvironment("AZURE_STORAGE_SAS_TOKEN"),
  };
}

async function fromConnectionString(
  text: string,
  { endpoint }: AzureOptions,
): Promise<AzureAccount> {
  if (endpoint) throw invalidOption("Give the endpoint as BlobEndpoint in the connection string.");
  const field = (name: string) => new RegExp(`(?:^|;)\\s*${name}=([^;]*)`).exec(text)?.[1];
  const azure = await loadAzure();
  let service: BlobServiceClient;
  try {
    service = azure.BlobServiceClient.fromConnectionString(text.trim(), PIPELINE);
  } catch {
    // The SDK's error is dropped, because it can quote the connection string and its key.
    throw invalidOption(
      "The Azure connection string is not valid. Copy it whole, with its AccountName, AccountKey and endpoint, or its BlobEndpoint and SharedAccessSignature.",
    );
  }
  const secrets = [field("AccountKey"), signatureOf(field("SharedAccessSignature"))];
  return fixedAccount(service.accountName.toLowerCase() || undefined, service, secrets);
}

function fixedAccount(
  name: string | undefined,
  service: BlobServiceClient,
  secrets: (string | undefined)[] = [],
): AzureAccount {
  const [endpoint] = service.url.split("?");
  return { name, endpoint, service: async () => service, secrets: () => secrets };
}

async function sasAccount(
  name: string | undefined,
  endpoint: string,
  sasToken: NonNullable<AzureOptions["sasToken"]>,
): Promise<AzureAccount> {
  const azure = await loadAzure();
  let current: { sas: string; service: BlobServiceClient } | undefined;
  async function service(): Promise<BlobServiceClient> {
    const sas = typeof sasToken === "string" ? sasToken : await sasToken();
    if (current?.sas !== sas) {
      const url = `${endpoint}?${sas.replace(/^\?/, "")}`;
      current = { sas, service: new azure.BlobServiceClient(url, undefined, PIPELINE) };
    }
    return current.service;
  }
  return { name, endpoint, service, secrets: () => [signatureOf(current?.sas)] };
}

async function fromParts(location: Location, options: AzureOptions): Promise<AzureAccount> {
  const { accountKey, sasToken, anonymous } = options;
  const name = (
    options.accountName ??
    location.account ??
    fromEnvironment("AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME")
  )?.toLowerCase();
  const given = options.endpoint ?? fromEnvironment("AZURE_STORAGE_SERVICE_ENDPOINT");
  const endpoint = checkEndpoint("Azure", given ?? defaultEndpoint(location, name));
  const azure = await loadAzure();
  if (accountKey) {
    const key = new azure.StorageSharedKeyCredential(requireName(name), accountKey);
    return fixedAccount(name, new azure.BlobServiceClient(endpoint, key, PIPELINE), [accountKey]);
  }
  if (sasToken) return sasAccount(name, endpoint, sasToken);
  if (anonymous)
    return fixedAccount(name, new azure.BlobServiceClient(endpoint, undefined, PIPELINE));
  if (!endpoint.startsWith("https:")) {
    throw invalidOption("Entra tokens need an https: endpoint. Give a key or a SAS for this one.");
  }
  const credential = options.credential ?? new (await loadAzureIdentity()).DefaultAzureCredential();
  return fixedAccount(name, new azure.BlobServiceClient(endpoint, credential, PIPELINE));
}

function defaultEndpoint({ origin }: Location, name: string | undefined): string {
  const suffix = /@.*\./.test(origin) ? AZURE_HOST.exec(origin)?.[1] : "core.windows.net";
  if (suffix) return `https://${requireName(name)}.blob.${suffix}`;
  throw invalidOption(`${origin} is not on a host of Azure Storage. Give storage.azure.endpoint.`);
}

function requireName(name: string | undefined): string {
  if (name !== undefined && /^[a-z0-9]{3,24}$/.test(name)) return name;
  throw invalidOption(
    "An Azure table needs its storage account's name, of 3 to 24 letters and digits. Use an abfss://container@account.dfs.core.windows.net/ URL, set AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_CONNECTION_STRING, or give storage.azure.accountName.",
  );
}

function signatureOf(sas: string | undefined): string | undefined {
  return new URLSearchParams(sas).get("sig") ?? sas;
}
