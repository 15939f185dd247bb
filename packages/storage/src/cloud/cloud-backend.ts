import { ONELAKE_ACCOUNT } from "../azure/onelake.js";
import { type Backend, storeBackend } from "../backend.js";
import type { Location } from "../location.js";
import type { RetryOptions, StorageOptions } from "../options.js";
import type { BucketClient } from "./bucket-client.js";
import { invalidOption } from "./check-options.js";
import { CloudStore } from "./cloud-store.js";

/**
 * Opens the bucket of `location`. Only that service's SDK is loaded, since each is slow to load.
 */
export async function cloudBackend(location: Location, options: StorageOptions): Promise<Backend> {
  const { service, bucket, origin } = location;
  if (location.account === ONELAKE_ACCOUNT && !/^[\w.-]+$/.test(bucket)) {
    throw invalidOption("Give this OneLake workspace, and the item in it, by their GUIDs.");
  }
  if (!/^[\w$][\w.-]*$/.test(bucket)) {
    throw invalidOption(`Give a bucket or container after "//", as in ${service}://lake/orders.`);
  }
  const backend = (client: BucketClient, retries: RetryOptions, account?: string) =>
    storeBackend(new CloudStore(origin, client, retries), { ...location, account, key: "" });
  const { azure = {}, s3 = {}, gcs = {}, oss = {} } = options;
  if (service === "az") {
    const { openAccount } = await import("../azure/azure-account.js");
    const { AzureClient } = await import("../azure/azure-client.js");
    const account = await openAccount(location, azure);
    return backend(new AzureClient(account, bucket), azure, account.name);
  }
  if (service === "s3") {
    const { connectS3 } = await import("../s3/s3-connection.js");
    const { S3Client } = await import("../s3/s3-client.js");
    return backend(new S3Client(await connectS3(s3), bucket), s3);
  }
  if (service === "oss") {
    const { connectOss } = await import("../oss/oss-connection.js");
    const { S3Client } = await import("../s3/s3-client.js");
    return backend(new S3Client(await connectOss(location, oss), bucket), oss);
  }
  const { connectGcs } = await import("../gcs/gcs-connection.js");
  const { GcsClient } = await import("../gcs/gcs-client.js");
  return backend(new GcsClient(await connectGcs(gcs), bucket), gcs);
}
