/**
 * Lets one of a table's writers compact at a time. The claim only saves work: two compactions at once
 * are safe, so it needs neither exact clocks nor fencing.
 */
import { toUtf8, type Folder } from "#storage";

const CLAIM = "_varve/compaction-claim.json";
const CONTENT = toUtf8(JSON.stringify({ format: 1 }));
const RENEW_EVERY_MS = 20_000;
/** A claim this old belongs to a process that has died. */
const EXPIRES_AFTER_MS = 3 * RENEW_EVERY_MS;

/** Runs `work`, unless another writer holds the claim. */
export async function withCompactionClaim(
  folder: Folder,
  signal: AbortSignal | undefined,
  work: () => Promise<void>,
): Promise<void> {
  const held = await folder.head(CLAIM, { signal });
  if (held && Date.now() - held.lastModified < EXPIRES_AFTER_MS) return;
  if (held) await folder.delete([CLAIM], { signal });
  if (!(await folder.putIfAbsent(CLAIM, CONTENT, { signal })).created) return;

  let renewing: Promise<void> | undefined;
  const renew = () => (renewing = folder.put(CLAIM, CONTENT).catch(() => undefined));
  const timer = setInterval(() => void renew(), RENEW_EVERY_MS);
  try {
    await work();
  } finally {
    clearInterval(timer);
    await renewing;
    // A claim that is left behind expires.
    await folder.delete([CLAIM]).catch(() => undefined);
  }
}
