export interface RetryOptions {
  /** How often a request that failed for a transient reason is sent again. 8 by default. */
  maxRetries?: number;
  /** How long a request may go without an answer before it counts as failed. 30,000 by default. */
  timeoutMs?: number;
}

/** Gives Microsoft Entra tokens, as every credential of `@azure/identity` does. */
export interface AzureTokenCredential {
  getToken(
    scopes: string | string[],
  ): Promise<{ token: string; expiresOnTimestamp: number } | null>;
}

/** Give one of `connectionString`, `accountKey`, `sasToken`, `credential` and `anonymous`. */
export interface AzureOptions extends RetryOptions {
  connectionString?: string;
  accountName?: string;
  accountKey?: string;
  /** A function is called for each request, and so can renew the token. */
  sasToken?: string | (() => Promise<string>);
  credential?: AzureTokenCredential;
  /** Sends no credentials, to read a public container. */
  anonymous?: boolean;
  /** The Blob service's URL, if not `https://<accountName>.blob.core.windows.net`. */
  endpoint?: string;
}

export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

export interface S3Options extends RetryOptions {
  region?: string;
  /** The URL of an S3-compatible service. */
  endpoint?: string;
  /** Keys, or a provider such as those of `@aws-sdk/credential-providers`. */
  credentials?: S3Credentials | (() => Promise<S3Credentials>);
  /** A profile in the shared AWS configuration files. */
  profile?: string;
  /** Sends no credentials, to read a public bucket. */
  anonymous?: boolean;
  /** Puts the bucket in the URL's path, not its host. On by default where an endpoint is set. */
  forcePathStyle?: boolean;
}

export interface GcsOptions extends RetryOptions {
  /** The path of a service account's JSON key file. */
  keyFilename?: string;
  /** The parsed contents of such a file. */
  credentials?: object;
  /** An OAuth 2 token. A function is called for each request, and so can renew it. */
  accessToken?: string | (() => Promise<string>);
  /** Sends no credentials, to read a public bucket or use an emulator. */
  anonymous?: boolean;
  /** The service's URL, if not `https://storage.googleapis.com`. */
  endpoint?: string;
}

/** How to reach cloud storage. What is left out comes from each service's environment variables. */
export interface StorageOptions {
  azure?: AzureOptions;
  s3?: S3Options;
  gcs?: GcsOptions;
}
