/** The requests of WebHDFS. Each call makes one attempt, because `Requester` handles retries. */
import type { IncomingMessage } from "node:http";
import { userInfo } from "node:os";
import { text } from "node:stream/consumers";
import { messageOf } from "#errors";
import type { Failure, FailureKind } from "../cloud/bucket-client.js";
import {
  checkEndpoint,
  fromEnvironment,
  invalidOption,
  refuseConflictingCredentials,
} from "../cloud/check-options.js";
import { kindOf } from "../cloud/http.js";
import { sendHttp } from "../cloud/send-http.js";
import type { Location } from "../location.js";
import type { HdfsOptions } from "../options.js";

export interface FileStatus {
  readonly pathSuffix: string;
  readonly type: "FILE" | "DIRECTORY" | "SYMLINK";
  readonly length: number;
  readonly modificationTime: number;
  readonly fileId?: number;
}

export interface Call {
  readonly method: "GET" | "PUT" | "POST" | "DELETE";
  readonly path: string;
  readonly query: { readonly op: string } & Record<string, string | number | undefined>;
  /** Goes to the data node that the name node redirects to. */
  readonly body?: Uint8Array;
}

/** The status says little: the name node gives 403 for nearly every exception. */
const KINDS = new Map<string | undefined, FailureKind>([
  ["FileNotFoundException", "missing"],
  ["ParentNotDirectoryException", "missing"],
  ["FileAlreadyExistsException", "exists"],
  ["PathIsNotEmptyDirectoryException", "exists"],
  ["AccessControlException", "denied"],
  ["AuthorizationException", "denied"],
  ["SecurityException", "denied"],
  ["InvalidToken", "denied"],
  ["StandbyException", "transient"],
  ["ObserverRetryOnActiveException", "transient"],
  ["RetriableException", "transient"],
  ["SafeModeException", "transient"],
  ["AlreadyBeingCreatedException", "transient"],
  ["RecoveryInProgressException", "transient"],
  ["IOException", "transient"],
  ["EOFException", "transient"],
  ["ConnectException", "transient"],
]);
const NOT_ACTIVE = /^(StandbyException|ObserverRetryOnActiveException)$/;
const KERBEROS_ADVICE = "The server wants a sign-in. With Kerberos, give a delegation token";

export class WebHdfs {
  readonly #endpoints: readonly string[];
  readonly #options: HdfsOptions;
  /** The name node that is taken to be the active one. */
  #active = 0;
  #secrets: (string | undefined)[] = [];

  constructor(location: Location, options: HdfsOptions) {
    refuseConflictingCredentials("hdfs", options, ["user", "delegationToken", "authorization"]);
    const given = options.endpoint ?? fromEnvironment("WEBHDFS_ENDPOINT") ?? endpointOf(location);
    this.#endpoints = given
      .split(",")
      .map((each) => checkEndpoint("WebHDFS", each.trim()).replace(/\/webhdfs\/v1$/, ""));
    this.#options = options;
  }

  /** Resolves to the reply's JSON, or to an empty object if it has no body. */
  async json<T>(call: Call, signal: AbortSignal): Promise<T> {
    return JSON.parse((await text(await this.send(call, signal))) || "{}") as T;
  }

  async send(call: Call, signal: AbortSignal): Promise<IncomingMessage> {
    const { method, path, body } = call;
    const { query, headers } = await this.#signIn();
    const search = Object.entries({ ...call.query, ...query })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name}=${encodeURIComponent(value!)}`);
    const target = `/webhdfs/v1/${path.split("/").map(encodeURIComponent).join("/")}?${search.join("&")}`;
    const { reply, endpoint } = await this.#askNameNode(target, { method, headers, signal });
    if (reply.statusCode! < 300 && !body) return reply;
    reply.resume();
    const next = dataNodeUrl(endpoint, reply.headers.location);
    // A gateway redirects to itself. A data node needs only what the redirect holds.
    const own = next.origin === new URL(endpoint).origin ? headers : {};
    const type = body && { "content-type": "application/octet-stream" };
    const request = { method, headers: { ...own, ...type }, body, signal };
    return checked(await sendHttp(next.href, request), 300);
  }

  diagnose(error: unknown): Failure {
    const { status, code } = error as { status?: number; code?: string };
    const message = messageOf(error);
    // Below a file, the permission check fails before the look-up does.
    const isBelowFile = code === "AccessControlException" && message.includes("is not a directory");
    // Only Hadoop's own exception shows that a file is missing: a wrong endpoint gives 404 too.
    const isOdd = status === 404 || (status === 403 && code !== undefined);
    const kind = KINDS.get(code) ?? (isOdd ? "other" : kindOf(status, code));
    return { kind: isBelowFile ? "missing" : kind, status, code, message };
  }

  secrets(): readonly (string | undefined)[] {
    return this.#secrets;
  }

  /** A standby has done nothing, so the next name node is asked at once. */
  async #askNameNode(target: string, request: Parameters<typeof sendHttp>[1]) {
    for (let asked = 1; ; asked++) {
      const index = this.#active;
      const endpoint = this.#endpoints[index];
      const moveOn = () => {
        if (this.#active === index) this.#active = (index + 1) % this.#endpoints.length;
      };
      // A time-out must move on before the retry starts, which may be before the request fails.
      request.signal.addEventListener("abort", moveOn);
      try {
        return { endpoint, reply: await checked(await sendHttp(endpoint + target, request), 400) };
      } catch (error) {
        const { status, code = "" } = error as { status?: number; code?: string };
        const isStandby = NOT_ACTIVE.test(code);
        if (isStandby || status === undefined) moveOn();
        if (!isStandby || asked === this.#endpoints.length) throw error;
      } finally {
        request.signal.removeEventListener("abort", moveOn);
      }
    }
  }

  async #signIn() {
    const { user, delegationToken, authorization: given } = this.#options;
    const authorization = typeof given === "function" ? await given() : given;
    const delegation =
      (typeof delegationToken === "function" ? await delegationToken() : delegationToken) ??
      ((user ?? given) ? undefined : fromEnvironment("WEBHDFS_DELEGATION_TOKEN"));
    this.#secrets = [delegation, authorization?.split(" ").at(-1)];
    const name = (delegation ?? authorization) ? undefined : (user ?? defaultUser());
    const headers: Record<string, string> = authorization ? { authorization } : {};
    return { query: { delegation, "user.name": name }, headers };
  }
}

/** The port in an `hdfs:` URL is that of Hadoop's own protocol, so WebHDFS's default is used. */
function endpointOf({ origin, bucket }: Location): string {
  const [, scheme, port] = /^(\w+):\/\/.*?(:\d+)?$/.exec(origin)!;
  if (bucket === "")
    throw invalidOption("Name the name node in the URL, or give storage.hdfs.endpoint.");
  if (scheme === "swebhdfs") return `https://${bucket}${port || ":9871"}`;
  return `http://${bucket}${(scheme === "webhdfs" && port) || ":9870"}`;
}

function defaultUser(): string {
  return fromEnvironment("HADOOP_USER_NAME") ?? userInfo().username;
}

function dataNodeUrl(endpoint: string, location: string | undefined): URL {
  if (location === undefined) throw new Error("The name node did not name a data node.");
  const url = new URL(location, endpoint);
  if (endpoint.startsWith("https:") && url.protocol !== "https:") {
    throw new Error("The name node redirected from https: to a data node without it.");
  }
  return url;
}

/** Throws the exception that a reply holds if its status is `limit` or more. */
async function checked(reply: IncomingMessage, limit: number): Promise<IncomingMessage> {
  const status = reply.statusCode!;
  if (status < limit) return reply;
  const body = await text(reply);
  const isJson = reply.headers["content-type"]?.includes("json") && body.startsWith("{");
  const { RemoteException: remote } = (isJson ? JSON.parse(body) : {}) as {
    RemoteException?: { exception: string; message?: string };
  };
  const message = remote?.message ?? (status === 401 ? KERBEROS_ADVICE : reply.statusMessage);
  // A standby that is given a token wraps its refusal in a SecurityException.
  const code = message?.includes("StandbyException") ? "StandbyException" : remote?.exception;
  throw Object.assign(new Error(message), { status, code });
}
