/**
 * Keeps `version-hint.text` at the newest version, because some engines trust it.
 *
 * A commit writes the hint before it returns. But some stores let an object be replaced only once a
 * second, and would hold every commit to that pace. There, the commits that follow too soon share
 * one write at the end of the interval, and do not wait for it.
 */
import type { Folder } from "#storage";
import { writeHint } from "../../format/hint-file.js";
import { VERSION_HINT, versionPath } from "./metadata-files.js";

/** If commits keep coming after this many writes of the hint, their own writers update it. */
const MAX_WRITES = 3;

interface Head {
  readonly version: number;
  readonly isGzipped: boolean;
}

export class VersionHint {
  readonly #folder: Folder;
  /** Set from the start of a write until the store allows the next one. */
  #isResting = false;
  #waiting: Head | undefined;

  constructor(folder: Folder) {
    this.#folder = folder;
  }

  async update(head: Head): Promise<void> {
    if (this.#folder.replaceIntervalMs) return this.#updateAtPace(head, 1);
    let newer: Head | undefined = head;
    for (let writes = 0; newer && writes < MAX_WRITES; writes++) newer = await this.#write(newer);
  }

  async #updateAtPace(head: Head, writes: number): Promise<void> {
    if (this.#isResting) {
      this.#waiting = head;
      return;
    }
    this.#isResting = true;
    let newer: Head | undefined;
    try {
      newer = await this.#write(head);
    } finally {
      const next = writes < MAX_WRITES ? newer : undefined;
      // As with any write of the hint, a failure leaves it behind, and readers look past it.
      const resume = () => void this.#resume(next, writes).catch(() => undefined);
      setTimeout(resume, this.#folder.replaceIntervalMs);
    }
  }

  async #resume(newer: Head | undefined, writes: number): Promise<void> {
    const own = this.#waiting;
    const head = own ?? newer;
    this.#waiting = undefined;
    this.#isResting = false;
    // The table may have been deleted meanwhile, and a hint alone would make it seem to exist.
    if (head && (await this.#exists(head))) await this.#updateAtPace(head, own ? 1 : writes + 1);
  }

  /** Ours may overwrite the hint of a later commit. If so, this resolves to the newest version. */
  async #write(head: Head): Promise<Head | undefined> {
    await writeHint(this.#folder, VERSION_HINT, String(head.version));
    let { version } = head;
    while (await this.#exists({ ...head, version: version + 1 })) version++;
    return version === head.version ? undefined : { ...head, version };
  }

  async #exists({ version, isGzipped }: Head): Promise<boolean> {
    return (await this.#folder.head(versionPath(version, isGzipped))) !== undefined;
  }
}
