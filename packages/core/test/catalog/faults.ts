/** Ways to put a contract fixture's `intercept` between a client and its catalog. */
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { VarveError } from "varve";

/** A Delta table that is held by location commits through the store, so the faults go there. */
export function interceptDeltaCommits(fixture) {
  const { storage } = fixture;
  const put = storage.putIfAbsent.bind(storage);
  storage.putIfAbsent = async (path, bytes) => {
    const isCommit = /_delta_log\/0*[1-9]\d*\.json$/.test(path);
    const verdict = isCommit && (await fixture.intercept?.("commit", () => put(path, bytes)));
    if (!verdict) return put(path, bytes);
    throw new VarveError(verdict === "denied" ? "STORAGE_DENIED" : "STORAGE_UNAVAILABLE", verdict);
  };
}

/** Wraps the `Database` of a SQL catalog. */
export function interceptStatements(fixture, database) {
  const query = database.query.bind(database);
  database.query = async (statement, values, options) => {
    const apply = () => query(statement, values, options).catch(() => undefined);
    const kind = /^INSERT INTO iceberg_tables/.test(statement)
      ? "create"
      : /SET metadata_location/.test(statement) && "commit";
    const verdict = kind && (await fixture.intercept?.(kind, apply));
    if (!verdict) return query(statement, values, options);
    throw new VarveError(verdict === "denied" ? "CATALOG_FAILED" : "CATALOG_UNAVAILABLE", verdict);
  };
  return database;
}

export function restRequestKind(json) {
  if (json?.requirements?.[0]?.type === "assert-create") return "create";
  return json?.updates ? "commit" : json?.schema && !json["stage-create"] ? "create" : undefined;
}

/**
 * An HTTP server on 127.0.0.1. `answer(request)` gives `{ status, json }` or `{ status, body, headers }`,
 * and `kindOf(request)` says which requests go to the fixture's `intercept`.
 */
export async function startHttp(answer, { fixture = {}, kindOf = () => undefined } = {}) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await text(incoming);
    const request = {
      method,
      url,
      headers,
      body,
      json: body.startsWith("{") ? JSON.parse(body) : undefined,
    };
    requests.push(request);
    const kind = kindOf(request);
    const verdict = kind && (await fixture.intercept?.(kind, async () => answer(request)));
    if (verdict === "no-reply") return response.destroy();
    const reply = verdict === "denied" ? { status: 403 } : await answer(request);
    response
      .writeHead(reply.status ?? 200, reply.headers)
      .end(reply.body ?? JSON.stringify(reply.json ?? {}));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  async function stop() {
    server.close().closeAllConnections();
    await once(server, "close");
  }
  return { server, requests, origin: `http://127.0.0.1:${server.address().port}`, stop };
}

/** An `answer` that asks the real server at `origin`. */
export function forwardTo(origin) {
  return async ({ method, url, body }) => {
    const headers = body ? { "content-type": "application/json" } : {};
    const reply = await fetch(origin + url, { method, headers, body: body || undefined });
    return { status: reply.status, body: await reply.text() };
  };
}
