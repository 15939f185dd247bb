/** Runs a write as usual, so that it makes the same checks and counts, and drops what it would store. */
import { MemoryStore, openFolder, type Folder } from "#storage";

class DiscardingStore extends MemoryStore {
  override async put(): Promise<void> {}

  override async putStream(_path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
    const iterator = chunks[Symbol.asyncIterator]();
    while (!(await iterator.next()).done);
  }
}

/** A folder that takes any file, and keeps none. */
export function discardingFolder(): Promise<Folder> {
  return openFolder("memory:///dry-run", new DiscardingStore());
}
