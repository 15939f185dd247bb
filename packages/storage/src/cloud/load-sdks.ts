/** The clouds' SDKs. Each is slow to load, and a lean install has only the one that it uses. */
import { missingDependency } from "#errors";

export async function loadS3() {
  try {
    return await import("@aws-sdk/client-s3");
  } catch (cause) {
    throw missingDependency("A table on S3", "@aws-sdk/client-s3", cause);
  }
}

export async function loadAzure() {
  const { default: requireSdk } = await import("../azure/require-sdk.cjs");
  return requireSdk((cause) =>
    missingDependency("A table on Azure Storage", "@azure/storage-blob", cause),
  );
}

export async function loadAzureIdentity() {
  try {
    return await import("@azure/identity");
  } catch (cause) {
    throw missingDependency("Signing in to Azure without a key or a SAS", "@azure/identity", cause);
  }
}

export async function loadGcs() {
  try {
    return await import("@google-cloud/storage");
  } catch (cause) {
    throw missingDependency("A table on Google Cloud Storage", "@google-cloud/storage", cause);
  }
}
