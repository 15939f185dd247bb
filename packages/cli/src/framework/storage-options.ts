import type { StorageOptions } from "#core";
import { usageError } from "./failure.js";

/** Secrets cannot be given as flags, because other users of a machine can read a command line. */
const KINDS: Record<string, "text" | "flag" | "count"> = {
  "azure.accountName": "text",
  "azure.endpoint": "text",
  "azure.anonymous": "flag",
  "azure.maxRetries": "count",
  "s3.region": "text",
  "s3.endpoint": "text",
  "s3.profile": "text",
  "s3.anonymous": "flag",
  "s3.forcePathStyle": "flag",
  "s3.serverSideEncryption": "text",
  "s3.kmsKeyId": "text",
  "s3.requesterPays": "flag",
  "s3.maxRetries": "count",
  "gcs.keyFilename": "text",
  "gcs.endpoint": "text",
  "gcs.anonymous": "flag",
  "gcs.maxRetries": "count",
  "oss.region": "text",
  "oss.endpoint": "text",
  "oss.anonymous": "flag",
  "oss.maxRetries": "count",
  "hdfs.endpoint": "text",
  "hdfs.user": "text",
  "hdfs.maxRetries": "count",
};

export function storageOptions(given: Record<string, string> = {}): StorageOptions {
  const options: Record<string, Record<string, unknown>> = {};
  for (const [key, text] of Object.entries(given)) {
    if (!Object.hasOwn(KINDS, key)) {
      const known = Object.keys(KINDS).join(", ");
      throw usageError(`--storage-option takes ${known}. Secrets come from the environment.`);
    }
    const [service, name] = key.split(".");
    (options[service] ??= {})[name] = valueOf(key, text);
  }
  return options;
}

function valueOf(key: string, text: string): unknown {
  const kind = KINDS[key];
  if (kind === "text") return text;
  if ((kind === "flag" ? /^(true|false)$/ : /^(0|[1-9]\d*)$/).test(text)) return JSON.parse(text);
  throw usageError(`${key} must be ${kind === "flag" ? "true or false" : "a whole number"}.`);
}
