const MAX_BYTES = 4 * 2 ** 20;
const WAIT_MS = 25;

/** Holds what a connection has pushed until the replicator asks for it, and pauses it when full. */
export class EventQueue<Item> {
  #items: Item[] = [];
  #bytes = 0;
  #failure: Error | undefined;
  #wake: (() => void) | undefined;

  constructor(readonly connection: { pause(): void; resume(): void }) {}

  push(item: Item, bytes: number): void {
    this.#items.push(item);
    if ((this.#bytes += bytes) > MAX_BYTES) this.connection.pause();
    this.#wake?.();
  }

  fail(error: Error): void {
    this.#failure ??= error;
    this.#wake?.();
  }

  /** Gives everything that is queued, which may be nothing after a short wait. */
  async take(): Promise<Item[]> {
    if (this.#items.length === 0 && !this.#failure) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((wake) => (timer = setTimeout((this.#wake = wake), WAIT_MS)));
      clearTimeout(timer);
      this.#wake = undefined;
    }
    if (this.#failure) throw this.#failure;
    const [items, wasPaused] = [this.#items, this.#bytes > MAX_BYTES];
    [this.#items, this.#bytes] = [[], 0];
    if (wasPaused) this.connection.resume();
    return items;
  }
}
