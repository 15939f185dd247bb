import { LRUCache } from "lru-cache";

/** Keeps what was read from immutable files, and forgets the least recently used past a total size. */
export class BoundedCache<T> {
  readonly #reads: LRUCache<string, Promise<T>>;

  constructor(
    limit: number,
    private readonly sizeOf: (value: T) => number,
  ) {
    this.#reads = new LRUCache({ maxSize: Math.ceil(limit) });
  }

  /** Callers that overlap share one `load`, so it must not depend on any one caller's signal. */
  get(key: string, load: () => Promise<T>): Promise<T> {
    const reads = this.#reads;
    const known = reads.get(key);
    if (known) return known;
    const read = load();
    reads.set(key, read, { size: 1 });
    const remove = () => reads.peek(key) === read && reads.delete(key);
    read.then((value) => {
      // A value that is larger than the limit is still kept, alone, for the caller that needs it next.
      const size = Math.min(Math.ceil(this.sizeOf(value)) || 1, reads.maxSize);
      if (remove()) reads.set(key, read, { size });
    }, remove);
    return read;
  }
}
