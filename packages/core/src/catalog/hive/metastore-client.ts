import { once } from "node:events";
import { connect } from "node:net";
import { messageOf, throwIfAborted, VarveError } from "#errors";
import type { RequestOptions } from "#storage";
import { decodeMessage, encodeCall, type Message, type Struct, type Value } from "./thrift.js";

const DEFAULT_PORT = 9083;

/** Each method's exceptions, in the order of their field ids in its reply. */
const EXCEPTIONS = {
  get_all_databases: ["Meta"],
  get_database: ["NoSuchObject", "Meta"],
  create_database: ["AlreadyExists", "InvalidObject", "Meta"],
  drop_database: ["NoSuchObject", "InvalidOperation", "Meta"],
  get_all_tables: ["Meta"],
  get_table_req: ["Meta", "NoSuchObject"],
  create_table: ["AlreadyExists", "InvalidObject", "Meta", "NoSuchObject"],
  drop_table: ["NoSuchObject", "Meta"],
  alter_table_with_environment_context: ["InvalidOperation", "Meta"],
  lock: ["NoSuchTxn", "TxnAborted"],
  check_lock: ["NoSuchTxn", "TxnAborted", "NoSuchLock"],
  heartbeat: ["NoSuchLock", "NoSuchTxn", "TxnAborted"],
  unlock: ["NoSuchLock", "TxnOpen"],
  show_locks: [],
};

type Method = keyof typeof EXCEPTIONS;

/**
 * Calls a Hive Metastore, on a connection of its own each time. An exception that the metastore
 * raises becomes CATALOG_FAILED, with its name in `details.type`. CATALOG_UNAVAILABLE says in
 * `details.sent` whether the call may have been run.
 */
export class MetastoreClient {
  readonly url: string;
  readonly #address: { host: string; port: number };

  constructor(
    url: string,
    readonly timeoutMs: number,
  ) {
    const { hostname, port, username, pathname, search } = new URL(url);
    if (!hostname || username || search || pathname.length > 1) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "A Hive Metastore's URL is thrift://HOST:PORT, with one host.",
      );
    }
    this.#address = { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || DEFAULT_PORT) };
    this.url = `thrift://${hostname}:${this.#address.port}`;
  }

  async call<T extends Value | undefined>(
    method: Method,
    args: Struct,
    { signal }: RequestOptions = {},
  ): Promise<T> {
    const { isException, body } = await this.#exchange(method, args, signal);
    const id = Object.keys(body)
      .map(Number)
      .find((each) => each > 0);
    if (id === undefined) return body[0] as T;
    const type = isException
      ? "Application"
      : ((EXCEPTIONS[method] as string[]).at(id - 1) ?? "Meta");
    const said = (isException ? body[1] : (body[id] as Struct)[1]) as string | undefined;
    const [reason] = (said ?? `${type}Exception`).split("\n");
    throw new VarveError(
      "CATALOG_FAILED",
      `The metastore at ${this.url} failed to ${method}: ${reason}`,
      {
        details: { type },
      },
    );
  }

  async #exchange(method: Method, args: Struct, signal: AbortSignal | undefined): Promise<Message> {
    throwIfAborted(signal);
    const timeout = AbortSignal.timeout(this.timeoutMs);
    const socket = connect({
      ...this.#address,
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    let sent = false;
    try {
      await once(socket, "connect");
      sent = true;
      socket.write(encodeCall(method, args));
      const chunks: Buffer[] = [];
      for await (const chunk of socket as AsyncIterable<Buffer>) {
        chunks.push(chunk);
        // Messages have no frame, but each ends with the zero that closes its struct.
        const message =
          (chunks.length === 1 || chunk.at(-1) === 0) && decodeMessage(Buffer.concat(chunks));
        if (message) return message;
      }
      throw new Error(
        "it closed the connection, as it does if it demands Kerberos or TLS, which Varve lacks",
      );
    } catch (error) {
      throwIfAborted(signal);
      const reason = timeout.aborted
        ? `no answer in ${this.timeoutMs} ms`
        : messageOf(error) || (error as { code?: string }).code;
      throw new VarveError(
        "CATALOG_UNAVAILABLE",
        `The metastore at ${this.url} failed to ${method}: ${reason}.`,
        {
          details: { sent },
        },
      );
    } finally {
      socket.destroy();
    }
  }
}

export function raised(error: unknown, ...types: string[]): boolean {
  return error instanceof VarveError && types.includes(error.details.type as string);
}

/** For `catch`: turns one of the metastore's exceptions into a value. */
export function on<T>(type: string, value: T): (error: unknown) => T {
  return (error) => {
    if (raised(error, type)) return value;
    throw error;
  };
}
