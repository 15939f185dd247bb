export interface RetryOptions {
  /** How many times a request is retried after a transient failure. The default is 8. */
  maxRetries?: number;
  /**
   * How many milliseconds a request may go without a response before it fails. The default is
   * 30,000.
   */
  timeoutMs?: number;
}

/** A source of Microsoft Entra tokens, such as any credential from `@azure/identity`. */
export interface AzureTokenCredential {
  getToken(
    scopes: string | string[],
  ): Promise<{ token: string; expiresOnTimestamp: number } | null>;
}

/**
 * How to reach Azure Blob Storage or ADLS Gen2. Give at most one of `connectionString`,
 * `accountKey`, `sasToken`, `credential` and `anonymous`.
 *
 * @example
 * ```ts
 * await Table.open("az://lake/orders", { storage: { azure: { accountName: "acme", sasToken } } });
 * ```
 */
export interface AzureOptions extends RetryOptions {
  connectionString?: string;
  accountName?: string;
  accountKey?: string;
  /**
   * A shared access signature. A function is called for each request, so it can renew the token.
   */
  sasToken?: string | (() => Promise<string>);
  credential?: AzureTokenCredential;
  /** Sends no credentials, to read a public container. */
  anonymous?: boolean;
  /** The Blob service's URL, if not `https://<accountName>.blob.core.windows.net`. */
  endpoint?: string;
}

/** AWS access keys. Temporary ones also have a session token. */
export interface S3Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
  expiration?: Date;
}

/** A request to S3 that is yet to be signed. `body` is given only for a batch of deletes. */
export interface UnsignedS3Request {
  method: string;
  url: string;
  region: string;
  headers: Record<string, string>;
  body?: string;
}

/**
 * How to reach Amazon S3 or a compatible service. Give at most one of `credentials`, `profile` and
 * `anonymous`.
 *
 * @example
 * ```ts
 * await Table.open("s3://lake/orders", { storage: { s3: { region: "eu-west-1", profile: "etl" } } });
 * ```
 */
export interface S3Options extends RetryOptions {
  region?: string;
  /** The URL of an S3-compatible service. */
  endpoint?: string;
  /** Keys, or a provider such as those of `@aws-sdk/credential-providers`. */
  credentials?: S3Credentials | (() => Promise<S3Credentials>);
  /** Has each request signed elsewhere, in place of credentials. It gives what to send instead. */
  sign?: (request: UnsignedS3Request) => Promise<{ url: string; headers: Record<string, string> }>;
  /** A profile in the shared AWS configuration files. */
  profile?: string;
  /** Sends no credentials, to read a public bucket. */
  anonymous?: boolean;
  /** Puts the bucket in the URL's path, not its host. On by default where an endpoint is set. */
  forcePathStyle?: boolean;
  /** How S3 encrypts new objects. The default is the bucket's, or what the key below implies. */
  serverSideEncryption?: "AES256" | "aws:kms" | "aws:kms:dsse" | "sse-c";
  /** The id or ARN of the KMS key for new objects. */
  kmsKeyId?: string;
  /** A key of 32 bytes in base64, with which S3 encrypts and decrypts every object (SSE-C). */
  customerKey?: string;
  /** Agrees to pay for the requests to a requester-pays bucket. */
  requesterPays?: boolean;
}

/**
 * How to reach Alibaba Cloud OSS. Give a region or an endpoint.
 *
 * @example
 * ```ts
 * await Table.open("oss://lake/orders", { storage: { oss: { region: "cn-hangzhou" } } });
 * ```
 */
export interface OssOptions extends RetryOptions {
  region?: string;
  /** The service's URL or host, if not the region's public one. */
  endpoint?: string;
  /** An AccessKey pair, with the STS token of a temporary one, or a function that gives them. */
  credentials?: S3Credentials | (() => Promise<S3Credentials>);
  /** Sends no credentials, to read a public bucket. */
  anonymous?: boolean;
}

/**
 * How to reach HDFS through WebHDFS. Give at most one of `user`, `delegationToken` and
 * `authorization`.
 *
 * @example
 * ```ts
 * const hdfs = { endpoint: "http://nn1:9870,http://nn2:9870", user: "etl" };
 * await Table.open("hdfs://cluster/lake/orders", { storage: { hdfs } });
 * ```
 */
export interface HdfsOptions extends RetryOptions {
  /** The name node's HTTP address, or those of a high-availability pair with a comma between. */
  endpoint?: string;
  /** Who to act as on a cluster without Kerberos. */
  user?: string;
  /** For a cluster with Kerberos. A function is called for each request, so it can renew it. */
  delegationToken?: string | (() => Promise<string>);
  /** The `Authorization` header for the endpoint. A function is called for each request. */
  authorization?: string | (() => Promise<string>);
}

/**
 * How to reach Google Cloud Storage. Give at most one of `keyFilename`, `credentials`,
 * `accessToken` and `anonymous`.
 *
 * @example
 * ```ts
 * await Table.open("gs://lake/orders", { storage: { gcs: { keyFilename: "./key.json" } } });
 * ```
 */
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
  oss?: OssOptions;
  hdfs?: HdfsOptions;
}
