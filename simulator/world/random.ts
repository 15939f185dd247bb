import { seededRandom } from "../../packages/core/test/support/random.js";

/** The source of every choice in a run. */
export class Random {
  readonly next: () => number;

  constructor(seed: number) {
    this.next = seededRandom(seed).next;
    // Neighbouring seeds start alike.
    for (let draws = 0; draws < 8; draws++) this.next();
  }

  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  /** Picks a key with a probability that follows its weight. */
  weighted<Key extends string>(weights: Readonly<Partial<Record<Key, number>>>): Key {
    const entries = Object.entries(weights) as [Key, number][];
    let left = this.next() * entries.reduce((sum, [, weight]) => sum + weight, 0);
    return (entries.find(([, weight]) => (left -= weight) < 0) ?? entries[0])[0];
  }

  /** Each order of magnitude between the bounds is equally likely. */
  duration(leastMs: number, mostMs: number): number {
    return leastMs * (mostMs / leastMs) ** this.next();
  }

  bytes(length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    for (let at = 0; at < length; at++) bytes[at] = this.below(256);
    return bytes;
  }

  uuid(): string {
    const hex = this.bytes(16).toString("hex");
    const groups = [hex.slice(0, 8), hex.slice(8, 12), `4${hex.slice(13, 16)}`];
    return [...groups, `a${hex.slice(17, 20)}`, hex.slice(20)].join("-");
  }
}
