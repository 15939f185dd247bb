/**
 * How vacuum and those who claim old versions keep out of each other's way, without a lock.
 *
 * Vacuum publishes a floor, then reads the pins and the head, then deletes. The others write a pin,
 * then read the floors, and fail below one. Each side writes before it reads, so at least one sees
 * the other. A floor stands only while its vacuum runs: afterwards, the files show what is left.
 */
import { VarveError } from "#errors";
import type { Folder, RequestOptions } from "#storage";
import type { Pin } from "../format/table-maintenance.js";
import { Lease, readLeases, stands, type LeasePlace } from "./lease.js";

interface FloorTerms {
  readonly version: number;
  /** What the vacuum keeps below its floor, once it has read the pins. */
  readonly kept?: readonly number[];
}

type PinTerms = Pick<Pin, "name" | "version" | "onwards"> & { readonly snapshotId?: string };

export interface Floor {
  /** The time of its publication, by the store's clock. */
  readonly publishedAt: number;
  /** Announces the pins that the vacuum honours, so that others may claim those versions too. */
  honour(pins: readonly Pin[]): Promise<void>;
  /** Throws if others may have stopped heeding the floor. Call it before each delete. */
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
 * To be called after `pin` was stored. Throws COMMIT_CONFLICT if a running vacuum may have missed
 * it. Otherwise no vacuum will delete what the pin claims, though an earlier one may have.
 */
export async function checkFloor(
  folder: Folder,
  { version, onwards }: Pick<Pin, "version" | "onwards">,
  options?: RequestOptions,
): Promise<void> {
  for (const lease of await readLeases<FloorTerms>(folder, "floor", options)) {
    const { version: floor, kept } = lease.terms;
    if (!stands(lease) || Math.max(version, 0) >= floor) continue;
    if (!onwards && kept?.includes(version)) continue;
    throw new VarveError(
      "COMMIT_CONFLICT",
      `A vacuum is deleting the files of versions before ${floor}. Use a later version, or try again when it has finished. If it was killed, wait until ${new Date(lease.expiresAt).toISOString()} or delete ${folder.urlOf(lease.path)}.`,
      { details: { floor } },
    );
  }
}

/** Holds a pin while `work` runs. `assertHeld` throws if vacuum may have stopped heeding it. */
export function withPin<T>(
  place: LeasePlace,
  { name, version, snapshotId, onwards }: Omit<Pin, "kind">,
  work: (assertHeld: () => void) => Promise<T>,
): Promise<T> {
  const terms: PinTerms = { name, version, snapshotId: snapshotId?.toString(), onwards };
  return Lease.during(place, "pin", terms, (lease) => work(() => lease.assertHeld()));
}

/** The pins of operations under way. Each goes only once a ref or a commit has taken its place. */
export async function operationPins(folder: Folder, options?: RequestOptions): Promise<Pin[]> {
  const leases = await readLeases<PinTerms>(folder, "pin", options);
  return leases.filter(stands).map(({ terms: { name, version, snapshotId, onwards } }) => ({
    kind: "operation",
    name,
    version,
    ...(snapshotId !== undefined && { snapshotId: BigInt(snapshotId) }),
    onwards,
  }));
}

/** Deletes the floors and pins that killed processes left behind. */
export async function deleteLapsedLeases(folder: Folder, options?: RequestOptions): Promise<void> {
  for (const kind of ["floor", "pin"] as const) {
    const lapsed = (await readLeases(folder, kind, options)).filter((lease) => !stands(lease));
    const paths = lapsed.map(({ path }) => path);
    if (paths.length > 0) await folder.delete(paths, options);
  }
}
