import type { ServerSideEncryption } from "@aws-sdk/client-s3";
import { fromEnvironment, invalidOption } from "../cloud/check-options.js";
import { isLoopback } from "../cloud/proxy.js";
import type { S3Options } from "../options.js";

type EncryptionOptions = Pick<S3Options, "serverSideEncryption" | "kmsKeyId" | "customerKey">;

/** The parameters that server-side encryption adds to requests. */
export interface Encryption {
  /** For a request that starts an object. */
  readonly create?: { ServerSideEncryption: ServerSideEncryption; SSEKMSKeyId?: string };
  /** For every request that writes or reads an object, because S3 does not keep a customer's key. */
  readonly access?: { SSECustomerAlgorithm: string; SSECustomerKey: string };
}

const KINDS = ["AES256", "aws:kms", "aws:kms:dsse"];
const KEY_OF_256_BITS = /^[A-Za-z0-9+/]{43}=$/;

/** The environment counts only if the options say nothing of encryption. */
export function encryptionOf(options: EncryptionOptions, endpoint: string | undefined): Encryption {
  const isGiven = options.serverSideEncryption ?? options.kmsKeyId ?? options.customerKey;
  const { serverSideEncryption, kmsKeyId, customerKey } = isGiven ? options : environment();
  if (customerKey !== undefined || serverSideEncryption === "sse-c") {
    if (kmsKeyId !== undefined || (serverSideEncryption ?? "sse-c") !== "sse-c") {
      throw invalidOption("storage.s3.customerKey rules out other kinds of encryption. Give one.");
    }
    return { access: customerAccess(customerKey ?? "", endpoint) };
  }
  const kind = serverSideEncryption ?? (kmsKeyId && "aws:kms");
  if (!kind) return {};
  if (!KINDS.includes(kind)) {
    throw invalidOption(`storage.s3.serverSideEncryption must be ${KINDS.join(", ")} or sse-c.`);
  }
  if (kmsKeyId && kind === "AES256") {
    throw invalidOption("storage.s3.kmsKeyId needs the encryption aws:kms or aws:kms:dsse.");
  }
  return { create: { ServerSideEncryption: kind as ServerSideEncryption, SSEKMSKeyId: kmsKeyId } };
}

function customerAccess(key: string, endpoint: string | undefined): Encryption["access"] {
  if (!KEY_OF_256_BITS.test(key)) {
    throw invalidOption("storage.s3.customerKey must be a key of 32 bytes, in base64.");
  }
  if (endpoint?.startsWith("http:") && !isLoopback(endpoint)) {
    throw invalidOption(
      "A customer key is sent with each request, so it needs an https: endpoint.",
    );
  }
  return { SSECustomerAlgorithm: "AES256", SSECustomerKey: key };
}

/** These are the variables that delta-rs reads. */
function environment() {
  return {
    serverSideEncryption: fromEnvironment("AWS_SERVER_SIDE_ENCRYPTION"),
    kmsKeyId: fromEnvironment("AWS_SSE_KMS_KEY_ID"),
    customerKey: fromEnvironment("AWS_SSE_CUSTOMER_KEY_BASE64"),
  };
}
