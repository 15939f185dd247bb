/**
 * A record under `_varve/leases/` that stands for as long as its process keeps renewing it. The
 * holder gives up on a lease long before others do, which leaves room for clocks that disagree.
 */
import { randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import { fromUtf8, toUtf8, type Folder, type RequestOptions } from "#storage";
import validateLease from "#validators/lease";
import { OWN_FOLDER } from "../format/table-maintenance.js";

const LEASE_FOLDER = `${OWN_FOLDER}leases/`;
const FORMAT_VERSION = 1;
const MINUTE_MS = 60_000;
const RENEWED_EVERY_MS = MINUTE_MS;
const TRUSTED_FOR_MS = 10 * MINUTE_MS;
const STANDS_FOR_MS = 30 * MINUTE_MS;

type LeaseKind = "floor" | "pin";

export interface LeasePlace {
  readonly folder: Folder;
  /** Go on without the lease if the store denies it, as buckets do that take only a format's files. */
  readonly optional?: boolean;
}

export interface StoredLease<Terms> {
  readonly path: string;
  readonly expiresAt: number;
  readonly terms: Terms;
}

export class Lease<Terms extends { version: number }> {
  readonly #path: string;
  readonly #folder: Folder;
  #terms: Terms;
  /** By the wall clock, which unlike a monotonic one runs while the process is frozen. */
  #renewedAt = Date.now();
  #writing: Promise<unknown> = Promise.resolve();
  #isWaived = false;

  private constructor(folder: Folder, kind: LeaseKind, terms: Terms) {
    this.#folder = folder;
    this.#terms = terms;
    this.#path = `${LEASE_FOLDER}${kind}-${randomUUID()}.json`;
  }

  /** Runs `work` once the lease is stored, and withdraws it afterwards. */
  static async during<Terms extends { version: number }, Result>(
    { folder, optional }: LeasePlace,
    kind: LeaseKind,
    terms: Terms,
    work: (lease: Lease<Terms>) => Promise<Result>,
  ): Promise<Result> {
    const lease = new Lease(folder, kind, terms);
    const timer = setInterval(
      () => void lease.renew().catch(() => undefined),
      RENEWED_EVERY_MS,
    ).unref();
    try {
      await lease.renew().catch((error: unknown) => {
        if (!optional || !isVarveError(error, "STORAGE_DENIED")) throw error;
        lease.#isWaived = true;
      });
      return await work(lease);
    } finally {
      clearInterval(timer);
      await lease.#writing;
      // One that is left behind runs out.
      if (!lease.#isWaived) await folder.delete([lease.#path]).catch(() => undefined);
    }
  }

  renew(terms: Terms = this.#terms): Promise<void> {
    if (this.#isWaived) return Promise.resolve();
    this.#terms = terms;
    const written = this.#writing.then(async () => {
      const now = Date.now();
      const record = { formatVersion: FORMAT_VERSION, expiresAt: now + STANDS_FOR_MS, ...terms };
      await this.#folder.put(this.#path, toUtf8(JSON.stringify(record)));
      this.assertHeld();
      this.#renewedAt = now;
    });
    this.#writing = written.catch(() => undefined);
    return written;
  }

  /** By the store's clock. */
  async storedAt(): Promise<number | undefined> {
    return this.#isWaived ? undefined : (await this.#folder.head(this.#path))?.lastModified;
  }

  assertHeld(): void {
    if (this.#isWaived || Date.now() - this.#renewedAt < TRUSTED_FOR_MS) return;
    throw new VarveError(
      "COMMIT_CONFLICT",
      `This process was paused, or cut off from storage, for over ${TRUSTED_FOR_MS / MINUTE_MS} minutes, so what it knew of the table is out of date. Run the operation again.`,
    );
  }
}

/** Those that have run out too. */
export async function readLeases<Terms>(
  folder: Folder,
  kind: LeaseKind,
  options?: RequestOptions,
): Promise<StoredLease<Terms>[]> {
  const leases: StoredLease<Terms>[] = [];
  for await (const { path } of folder.list(`${LEASE_FOLDER}${kind}-`, options)) {
    const stored = await folder.get(path, options);
    if (!stored) continue;
    const record = parseLease(stored.bytes, folder.urlOf(path));
    leases.push({ path, expiresAt: record.expiresAt, terms: record as Terms });
  }
  return leases;
}

export function stands({ expiresAt }: StoredLease<unknown>): boolean {
  return expiresAt > Date.now();
}

function parseLease(bytes: Uint8Array, path: string): { expiresAt: number } {
  let record: { formatVersion?: number; expiresAt: number } | undefined;
  let cause: unknown;
  try {
    record = JSON.parse(fromUtf8(bytes)) as typeof record;
  } catch (error) {
    cause = error;
  }
  if (record && validateLease(record)) return record;
  if ((record?.formatVersion ?? 0) > FORMAT_VERSION) {
    throw new VarveError(
      "UNSUPPORTED_FEATURE",
      `${path} is in format version ${record?.formatVersion}, which a newer Varve wrote. Upgrade Varve.`,
      { details: { path } },
    );
  }
  throw new VarveError(
    "CORRUPT_FILE",
    `${path} is damaged. Delete it once no vacuum, restore or publish is running.`,
    { cause, details: { path } },
  );
}
