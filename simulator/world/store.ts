import {
  MemoryStore,
  VarveError,
  type ByteRange,
  type ListOptions,
  type ObjectMeta,
  type ObjectStore,
} from "../varve.js";
import type { Network } from "./network.js";
import type { Random } from "./random.js";

/** The text of every failure that the simulator makes up. */
export const INJECTED = "injected fault";

const COMMIT_FILE = /(_delta_log\/\d+\.json|\.metadata\.json)$/;

/** Called as a commit is sent. What it returns is called if and when the file is created. */
export type CommitWatcher = () => (path: string, text: string) => void;

/** A MemoryStore at the far end of the network. */
export class SimulatedStore implements ObjectStore {
  readonly #objects = new MemoryStore();
  readonly url = this.#objects.url;
  readonly #pageSize: number;

  constructor(
    private readonly network: Network,
    private readonly random: Random,
    private readonly watchCommit: CommitWatcher,
  ) {
    this.#pageSize = random.pick([8, 1000]);
  }

  get(path: string) {
    return this.#send(`get ${path}`, () => this.#objects.get(path));
  }

  getRange(path: string, range: ByteRange) {
    return this.#send(`getRange ${path}`, () => this.#objects.getRange(path, range));
  }

  head(path: string) {
    return this.#send(`head ${path}`, () => this.#objects.head(path));
  }

  /** Each page is a request, so a long listing shows no single instant. */
  async *list(prefix: string, { startAfter, shallow }: ListOptions = {}) {
    for (;;) {
      const options = { startAfter, shallow };
      const rest = await this.#send(`list ${prefix}`, () => this.#listInOrder(prefix, options));
      yield* rest.slice(0, this.#pageSize);
      if (rest.length <= this.#pageSize) return;
      startAfter = rest[this.#pageSize - 1].path;
    }
  }

  put(path: string, bytes: Uint8Array) {
    const sent = new Uint8Array(bytes);
    return this.#send(`put ${path}`, () => this.#objects.put(path, sent));
  }

  putIfAbsent(path: string, bytes: Uint8Array) {
    const sent = new Uint8Array(bytes);
    const onCreated = COMMIT_FILE.test(path) ? this.watchCommit() : undefined;
    const apply = async () => {
      const result = await this.#objects.putIfAbsent(path, sent);
      if (result.created) onCreated?.(path, Buffer.from(sent).toString());
      return result;
    };
    return this.#send(`putIfAbsent ${path}`, apply, onCreated !== undefined);
  }

  async putStream(path: string, chunks: AsyncIterable<Uint8Array>) {
    const copies = [];
    for await (const chunk of chunks) copies.push(new Uint8Array(chunk));
    await this.put(path, Buffer.concat(copies));
  }

  /** A bulk delete is not atomic, so it goes in two halves, in either order. */
  async delete(paths: readonly string[]) {
    const middle = Math.ceil(paths.length / 2);
    const halves = [paths.slice(0, middle), paths.slice(middle)];
    for (const half of this.random.chance(0.5) ? halves : halves.reverse()) {
      if (half.length === 0) continue;
      await this.#send(`delete ${half.join(" ")}`, () => this.#objects.delete(half));
    }
  }

  async #listInOrder(prefix: string, options: ListOptions): Promise<ObjectMeta[]> {
    const listed = [];
    for await (const meta of this.#objects.list(prefix, options)) listed.push(meta);
    return listed.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  #send<Reply>(name: string, apply: () => Promise<Reply>, isCommit = false): Promise<Reply> {
    const fail = (): never => {
      const code = this.random.weighted({ STORAGE_UNAVAILABLE: 4, STORAGE_FAILED: 1, plain: 1 });
      throw code === "plain" ? new Error(INJECTED) : new VarveError(code, INJECTED);
    };
    return this.network.send({ name, apply, fail, isCommit });
  }
}
