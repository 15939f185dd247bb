import { VarveError } from "#errors";
import type { StorageOptions } from "../options.js";

const MAX_TIMEOUT_MS = 3_600_000;

const KINDS: Record<string, (value: unknown) => boolean> = {
  text: isText,
  "text or a function": (value: unknown) => isText(value) || typeof value === "function",
  "true or false": (value: unknown) => typeof value === "boolean",
  "an object": isObject,
  "a function": (value: unknown) => typeof value === "function",
  "an object or a function": (value: unknown) => isObject(value) || typeof value === "function",
  "a whole number": (value: unknown) => Number.isSafeInteger(value) && (value as number) >= 0,
  [`from 1 to ${MAX_TIMEOUT_MS}`]: (value: unknown) =>
    typeof value === "number" && value >= 1 && value <= MAX_TIMEOUT_MS,
};

type Shape = Record<string, string>;

const CONNECTION: Shape = {
  endpoint: "text",
  maxRetries: "a whole number",
  timeoutMs: `from 1 to ${MAX_TIMEOUT_MS}`,
};

const SHARED: Shape = { anonymous: "true or false", ...CONNECTION };

const SERVICES: Record<keyof StorageOptions, Shape> = {
  azure: {
    connectionString: "text",
    accountName: "text",
    accountKey: "text",
    sasToken: "text or a function",
    credential: "an object",
    ...SHARED,
  },
  s3: {
    region: "text",
    credentials: "an object or a function",
    profile: "text",
    sign: "a function",
    forcePathStyle: "true or false",
    serverSideEncryption: "text",
    kmsKeyId: "text",
    customerKey: "text",
    requesterPays: "true or false",
    ...SHARED,
  },
  gcs: {
    keyFilename: "text",
    credentials: "an object",
    accessToken: "text or a function",
    ...SHARED,
  },
  oss: { region: "text", credentials: "an object or a function", ...SHARED },
  hdfs: {
    user: "text",
    delegationToken: "text or a function",
    authorization: "text or a function",
    ...CONNECTION,
  },
};

/**
 * Refuses unknown options, so that a misspelt credential is not ignored. No message shows a value.
 */
export function checkStorageOptions(options: StorageOptions): void {
  const services = Object.keys(SERVICES).map((name) => [name, "an object"] as const);
  checkShape("storage", options, Object.fromEntries(services));
  for (const [service, shape] of Object.entries(SERVICES)) {
    checkShape(`storage.${service}`, options[service as keyof StorageOptions] ?? {}, shape);
  }
}

function checkShape(name: string, options: unknown, shape: Shape): void {
  if (!isObject(options)) throw invalidOption(`${name} must be an object.`);
  for (const [key, value] of Object.entries(options)) {
    if (!Object.hasOwn(shape, key)) {
      const known = Object.keys(shape).join(", ");
      throw invalidOption(`${name} has no option "${key}". Its options are: ${known}.`);
    }
    if (value !== undefined && !KINDS[shape[key]](value)) {
      throw invalidOption(`${name}.${key} must be ${shape[key]}.`);
    }
  }
}

function isText(value: unknown): boolean {
  return typeof value === "string" && value !== "";
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function invalidOption(message: string): VarveError {
  return new VarveError("INVALID_ARGUMENT", message);
}

export function refuseConflictingCredentials<T>(
  service: string,
  options: T,
  names: (keyof T & string)[],
) {
  const given = names.filter((name) => options[name]);
  if (given.length > 1) {
    throw invalidOption(`storage.${service} has ${given.join(" and ")}. Give only one of them.`);
  }
}

/** Validates an endpoint URL, and returns it without a trailing slash. */
export function checkEndpoint(service: string, endpoint: string): string {
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw invalidOption(
      `The ${service} endpoint must be an http: or https: URL with no user, password or query string.`,
    );
  }
  return url.href.replace(/\/+$/, "");
}

/** The first of these environment variables that is set and not empty. */
export function fromEnvironment(...names: string[]): string | undefined {
  return names.map((name) => process.env[name]?.trim()).find(Boolean);
}
