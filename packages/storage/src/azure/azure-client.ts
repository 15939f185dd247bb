import { randomUUID } from "node:crypto";
import type { BlobItem, BlockBlobClient, ContainerClient, RestError } from "@azure/storage-blob";
import { messageOf } from "#errors";
import type {
  BucketClient,
  Failure,
  FailureKind,
  Page,
  PageRequest,
  Upload,
} from "../cloud/bucket-client.js";
import { bareEtag, extentOf, kindOf } from "../cloud/http.js";
import type { ByteRange, ObjectMeta } from "../object-store.js";
import type { AzureAccount } from "./azure-account.js";

const KINDS = new Map<string | undefined, FailureKind>([
  ["BlobAlreadyExists", "exists"],
  // A writer has just put something in the folder that was to be deleted.
  ["DirectoryIsNotEmpty", "exists"],
  ["DirectoryNotEmpty", "exists"],
  ["ContainerNotFound", "no-bucket"],
  ["NoAuthenticationInformation", "denied"],
  // The SDK's names for a connection that broke, or a body that broke off.
  ["REQUEST_SEND_ERROR", "transient"],
  ["PARSE_ERROR", "transient"],
  ["AbortError", "transient"],
  ["AggregateAuthenticationError", "denied"],
  ["AuthenticationError", "denied"],
  ["AuthenticationRequiredError", "denied"],
  ["CredentialUnavailableError", "denied"],
]);

/** A container of Azure Blob Storage or ADLS Gen2, through the Blob API. */
export class AzureClient implements BucketClient {
  readonly identity: string;
  /** Blobs are deleted one at a time, because not every kind of account supports batch deletes. */
  readonly keysPerDelete = 1;
  readonly secrets: AzureAccount["secrets"];
  readonly #container: () => Promise<ContainerClient>;

  constructor({ endpoint, service, secrets }: AzureAccount, container: string) {
    this.identity = `${endpoint} ${container}`;
    this.secrets = secrets;
    this.#container = async () => (await service()).getContainerClient(container);
  }

  async download(key: string, range: ByteRange | undefined, abortSignal: AbortSignal) {
    const blob = await this.#blob(key);
    const reply = await blob.download(range?.start, range && range.end - range.start, {
      abortSignal,
      maxRetryRequests: 0,
    });
    const body = reply.readableStreamBody!;
    if (isFolder(reply)) return void body.resume();
    const { start, size } = extentOf(reply.contentRange, reply.contentLength);
    return { meta: metaOf(key, size, reply), start, body: body as AsyncIterable<Uint8Array> };
  }

  async head(key: string, abortSignal: AbortSignal): Promise<ObjectMeta | undefined> {
    const reply = await (await this.#blob(key)).getProperties({ abortSignal });
    return isFolder(reply) ? undefined : metaOf(key, reply.contentLength!, reply);
  }

  async listPage(request: PageRequest, abortSignal: AbortSignal): Promise<Page> {
    const { prefix, startAfter, shallow, token } = request;
    const options = { prefix: prefix || undefined, includeMetadata: true, abortSignal };
    // ADLS sorts "/" before every other character, so only one folder's names can be skipped safely.
    const startFrom = !token && startAfter?.startsWith(prefix) ? startAfter : undefined;
    const container = await this.#container();
    const listing = shallow
      ? container.listBlobsByHierarchy("/", { ...options, startFrom })
      : container.listBlobsFlat(options);
    const next = await listing.byPage({ continuationToken: token }).next();
    const page = next.value as {
      segment: { blobItems: BlobItem[]; blobPrefixes?: { name: string }[] };
      continuationToken?: string;
    };
    const objects = page.segment.blobItems
      .filter((blob) => !isFolder(blob))
      .map(({ name, properties }) => metaOf(name, properties.contentLength!, properties));
    const folders = (page.segment.blobPrefixes ?? []).map(({ name }) => name);
    return { objects, folders, token: page.continuationToken };
  }

  async put(key: string, bytes: Buffer, ifAbsent: boolean, abortSignal: AbortSignal) {
    const conditions = ifAbsent ? { ifNoneMatch: "*" } : {};
    const blob = await this.#blob(key);
    return bareEtag((await blob.upload(bytes, bytes.length, { conditions, abortSignal })).etag);
  }

  async startUpload(key: string): Promise<Upload> {
    const upload = randomUUID();
    const blocks: string[] = [];
    return {
      partsAtOnce: 3,
      put: async ({ index, bytes }, abortSignal) => {
        // A blob's block ids must all have one length.
        blocks[index] = btoa(upload + String(index).padStart(6, "0"));
        const blob = await this.#blob(key);
        await blob.stageBlock(blocks[index], bytes, bytes.length, { abortSignal });
      },
      complete: async (abortSignal) => {
        await (await this.#blob(key)).commitBlockList(blocks, { abortSignal });
      },
    };
  }

  async delete([key]: readonly string[], abortSignal: AbortSignal): Promise<void> {
    await (await this.#blob(key)).delete({ abortSignal });
  }

  /** This is safe beside writers, because ADLS refuses to delete a folder that holds a file. */
  async deleteEmptyFolder(key: string, abortSignal: AbortSignal): Promise<boolean> {
    const blob = await this.#blob(key);
    if (!isFolder(await blob.getProperties({ abortSignal }))) return false;
    const listing = (await this.#container()).listBlobsFlat({ prefix: `${key}/`, abortSignal });
    for await (const { segment } of listing.byPage({ maxPageSize: 1 })) {
      if (segment.blobItems.length > 0) return false;
    }
    await blob.delete({ abortSignal });
    return true;
  }

  diagnose(error: unknown): Failure {
    const { statusCode: status, response, name, code: ownCode } = error as RestError;
    // The reply to a HEAD has no body to take a code from.
    const code = response?.headers.get("x-ms-error-code") ?? ownCode;
    // An unreadable body does not change what an error status means.
    const known =
      code === "PARSE_ERROR" && (status ?? 0) >= 300 ? undefined : KINDS.get(code ?? name);
    const kind = known ?? kindOf(status, code);
    const retryAfter = response?.headers.get("retry-after");
    return { kind, status, code, message: messageOf(error), retryAfter };
  }

  async #blob(key: string): Promise<BlockBlobClient> {
    return (await this.#container()).getBlockBlobClient(key);
  }
}

/** ADLS shows each folder as an empty blob. */
function isFolder({ metadata }: { metadata?: Record<string, string> }): boolean {
  return Object.entries(metadata ?? {}).some(
    ([name, value]) => name.toLowerCase() === "hdi_isfolder" && /^true$/i.test(value),
  );
}

function metaOf(path: string, size: number, facts: { lastModified?: Date; etag?: string }) {
  return { path, size, lastModified: facts.lastModified!.getTime(), etag: bareEtag(facts.etag) };
}
