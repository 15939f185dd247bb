/**
 * Keeps vacuum from deleting a version that a tag, restore, consumer or publication is about to use,
 * without a lock.
 *
 * Vacuum publishes a floor, the oldest version that it keeps whole. Then it reads the pins and the
 * head, and then it deletes. The others write a pin on the version that they need, then read the
 * floors, and fail if they are below one. Each side writes before it reads, so at least one sees the
 * other. A floor lasts only while its vacuum runs. Afterwards, the files show what is left.
 *
 * Floors and the pins of running operations are leases under `_varve/leases/`, so that those of a
 * killed process expire. A holder stops trusting its lease long before others ignore it, which
 * leaves room for clocks that disagree.
 */
import { randomUUID } from "node:crypto";
import { isVarveError, VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import validateLease from "#validators/lease";
import { decodeRecord, encodeRecord, type RecordFormat } from "../format/own-records.js";
import { OWN_FOLDER, type Pin } from "../format/table-maintenance.js";

const LEASE_FOLDER = `${OWN_FOLDER}leases/`;
const MINUTE_MS = 60_000;
const RENEWED_EVERY_MS = MINUTE_MS;
const TRUSTED_FOR_MS = 10 * MINUTE_MS;
const EXPIRES_AFTER_MS = 30 * MINUTE_MS;

const LEASE_RECORD: RecordFormat<{ expiresAt: number }> = {
  name: "lease",
  versionKey: "formatVersion",
  version: 1,
  remedy: "Delete it once no vacuum, restore or publish is running.",
  isValid: validateLease,
};

type LeaseKind = "floor" | "pin";

export interface LeasePlace {
  readonly folder: Folder;
  /** Go on without the lease if the store denies it, as some catalogs' buckets do. */
  readonly optional?: boolean;
  /** Go on without the lease, too, if storing it fails with an error that this accepts. */
  readonly tolerates?: (error: unknown) => boolean;
}

interface StoredLease<Terms> {
  readonly path: string;
  readonly expiresAt: number;
  readonly terms: Terms;
}

/** A record that is in force for as long as its process keeps renewing it. */
class Lease<Terms extends { version: number }> {
  readonly #path: string;
  readonly #folder: Folder;
  #terms: Terms;
  /** By the wall clock, which unlike a monotonic one runs while the process is frozen. */
  #renewedAt = Date.now();
  #writing: Promise<unknown> = Promise.resolve();
  #isSkipped = false;

  private constructor(folder: Folder, kind: LeaseKind, terms: Terms) {
    this.#folder = folder;
    this.#terms = terms;
    this.#path = `${LEASE_FOLDER}${kind}-${randomUUID()}.json`;
  }

  /** Runs `work` once the lease is stored, and withdraws it afterwards. */
  static async during<Terms extends { version: number }, Result>(
    { folder, optional, tolerates }: LeasePlace,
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
        if (!(optional && isVarveError(error, "STORAGE_DENIED")) && !tolerates?.(error))
          throw error;
        lease.#isSkipped = true;
      });
      return await work(lease);
    } finally {
      clearInterval(timer);
      await lease.#writing;
      // A lease that cannot be deleted expires by itself.
      if (!lease.#isSkipped) await folder.delete([lease.#path]).catch(() => undefined);
    }
  }

  renew(terms: Terms = this.#terms): Promise<void> {
    if (this.#isSkipped) return Promise.resolve();
    this.#terms = terms;
    const written = this.#writing.then(async () => {
      const now = Date.now();
      const record = { expiresAt: now + EXPIRES_AFTER_MS, ...terms };
      await this.#folder.put(this.#path, encodeRecord(LEASE_RECORD, record));
      this.assertHeld();
      this.#renewedAt = now;
    });
    this.#writing = written.catch(() => undefined);
    return written;
  }

  /** When the lease was stored, by the store's clock. */
  async storedAt(): Promise<number | undefined> {
    return this.#isSkipped ? undefined : (await this.#folder.head(this.#path))?.lastModified;
  }

  assertHeld(): void {
    if (this.#isSkipped || Date.now() - this.#renewedAt < TRUSTED_FOR_MS) return;
    throw new VarveError(
      "COMMIT_CONFLICT",
      `This process was paused, or cut off from storage, for over ${TRUSTED_FOR_MS / MINUTE_MS} minutes, so what it knew of the table is out of date. Run the operation again.`,
    );
  }
}

/** Every lease of one kind, including those that have expired. */
async function readLeases<Terms>(
  folder: Folder,
  kind: LeaseKind,
  options?: RequestOptions,
): Promise<StoredLease<Terms>[]> {
  const leases: StoredLease<Terms>[] = [];
  for await (const { path } of folder.list(`${LEASE_FOLDER}${kind}-`, options)) {
    const stored = await folder.get(path, options);
    if (!stored) continue;
    const record = decodeRecord(LEASE_RECORD, stored.bytes, folder.urlOf(path));
    leases.push({ path, expiresAt: record.expiresAt, terms: record as Terms });
  }
  return leases;
}

function isInForce({ expiresAt }: StoredLease<unknown>): boolean {
  return expiresAt > Date.now();
}

interface FloorTerms {
  readonly version: number;
  /** What the vacuum keeps below its floor, once it has read the pins. */
  readonly kept?: readonly number[];
}

type PinTerms = Pick<Pin, "name" | "version" | "onwards"> & { readonly snapshotId?: string };

export interface Floor {
  /** The time of its publication, by the store's clock. */
  readonly publishedAt: number;
  /** Announces the pins that the vacuum honours, so that others may pin those versions too. */
  honour(pins: readonly Pin[]): Promise<void>;
  /** Throws if others may have started to ignore the floor. Call it before each delete. */
  assertHeld(): void;
}

export function withFloor<T>(
  place: LeasePlace,
  version: number,
  work: (floor: Floor) => Promise<T>,
): Promise<T> {
  return Lease.during<FloorTerms, T>(place, "floor", { version }, async (lease) =>
    work({
      publishedAt: (await lease.storedAt()) ?? Date.now(),
      honour: (pins) =>
        lease.renew({
          version: pins.reduce(
            (low, pin) => (pin.onwards ? Math.min(low, pin.version) : low),
            version,
          ),
          kept: pins.map((pin) => pin.version),
        }),
      assertHeld: () => lease.assertHeld(),
    }),
  );
}

/**
 * Call this after `pin` was stored. Throws COMMIT_CONFLICT if a running vacuum may have missed
 * it. Otherwise no vacuum will delete the pinned version, though an earlier one may have.
 */
export async function checkFloor(
  folder: Folder,
  { version, onwards }: Pick<Pin, "version" | "onwards">,
  options?: RequestOptions,
): Promise<void> {
  for (const lease of await readLeases<FloorTerms>(folder, "floor", options)) {
    const { version: floor, kept } = lease.terms;
    if (!isInForce(lease) || Math.max(version, 0) >= floor) continue;
    if (!onwards && kept?.includes(version)) continue;
    throw new VarveError(
      "COMMIT_CONFLICT",
      `A vacuum is deleting the files of versions before ${floor}. Use a later version, or try again when it has finished. If it was killed, wait until ${new Date(lease.expiresAt).toISOString()} or delete ${folder.urlOf(lease.path)}.`,
      { details: { floor } },
    );
  }
}

/** Holds a pin while `work` runs. `assertHeld` throws if vacuum may have started to ignore it. */
export function withPin<T>(
  place: LeasePlace,
  { name, version, snapshotId, onwards }: Omit<Pin, "kind">,
  work: (assertHeld: () => void) => Promise<T>,
): Promise<T> {
  const terms: PinTerms = { name, version, snapshotId: snapshotId?.toString(), onwards };
  return Lease.during(place, "pin", terms, (lease) => work(() => lease.assertHeld()));
}

/** The pins of operations under way. Each is removed only after its ref or commit is stored. */
export async function operationPins(folder: Folder, options?: RequestOptions): Promise<Pin[]> {
  const leases = await readLeases<PinTerms>(folder, "pin", options);
  return leases.filter(isInForce).map(({ terms: { name, version, snapshotId, onwards } }) => ({
    kind: "operation",
    name,
    version,
    ...(snapshotId !== undefined && { snapshotId: BigInt(snapshotId) }),
    onwards,
  }));
}

/** Deletes the floors and pins that killed processes left behind. */
export async function deleteExpiredLeases(folder: Folder, options?: RequestOptions): Promise<void> {
  for (const kind of ["floor", "pin"] as const) {
    const expired = (await readLeases(folder, kind, options)).filter((lease) => !isInForce(lease));
    const paths = expired.map(({ path }) => path);
    if (paths.length > 0) await folder.delete(paths, options);
  }
}
