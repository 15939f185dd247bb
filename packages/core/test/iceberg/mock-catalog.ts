import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import {
  applyUpdates,
  meetsRequirement,
  nextTimestamp,
  NO_METADATA,
} from "../../src/iceberg/metadata/apply-updates.js";
import { decodeMetadata, encodeMetadata } from "../../src/iceberg/metadata/metadata-json.js";
import { parseExactJson, stringifyExactJson } from "../../src/runtime/exact-json.js";

const PREFIX = "/api/v1/cat/one/";
const failure = (status, message) => ({ status, json: { error: { message, code: status } } });

/**
 * A REST catalog on 127.0.0.1 that lists one item to a page. `intercept(request, proceed)` can
 * answer in its place with `{status, json, headers}`, or with "drop" to close the connection.
 * `storage` is where it reads the metadata files that are registered.
 */
export async function startMockCatalog({ storage } = {}) {
  const namespaces = new Set();
  const tables = new Map();
  const mock = { requests: [], intercept: undefined, tableExtras: () => ({}) };
  let commits = 0;

  const page = (member, items, query) => {
    const at = Number(query.get("pageToken") ?? 0);
    const next = at + 1 < items.length ? String(at + 1) : null;
    return { json: { [member]: items.slice(at, at + 1), "next-page-token": next } };
  };
  const loaded = (key) => {
    const { metadata, file } = tables.get(key);
    const json = parseExactJson(Buffer.from(encodeMetadata(metadata)).toString());
    return {
      json: { "metadata-location": file, metadata: json, ...mock.tableExtras() },
      headers: { etag: `"${file}"` },
    };
  };
  const store = (key, base, updates) => {
    const metadata = applyUpdates(base, updates, nextTimestamp(base));
    tables.set(key, {
      metadata,
      file: `${metadata.location}/metadata/${++commits}-x.metadata.json`,
    });
    return loaded(key);
  };

  function onNamespaces({ method, json, query }, namespace) {
    if (method === "GET") {
      const all = [...namespaces].map((name) => name.split("\u001f"));
      const parent = query.get("parent") ?? "";
      return page(
        "namespaces",
        all.filter((levels) => levels.slice(0, -1).join("\u001f") === parent),
        query,
      );
    }
    if (method === "DELETE") {
      if ([...tables.keys()].some((key) => key.startsWith(`${namespace}\n`))) {
        return failure(409, "Namespace is not empty");
      }
      return namespaces.delete(namespace) ? { status: 204 } : failure(404, "No such namespace");
    }
    if (namespaces.has(json.namespace.join("\u001f"))) return failure(409, "Namespace exists");
    namespaces.add(json.namespace.join("\u001f"));
    return { json };
  }

  function onTables({ method, json, query }, namespace) {
    if (!namespaces.has(namespace)) return failure(404, "No such namespace");
    if (method === "GET") {
      const keys = [...tables.keys()].filter((key) => key.startsWith(`${namespace}\n`));
      return page(
        "identifiers",
        keys.map((key) => ({ name: key.split("\n")[1] })),
        query,
      );
    }
    const key = `${namespace}\n${json.name}`;
    if (tables.has(key)) return failure(409, "Table exists");
    const { "format-version": version, ...properties } = json.properties;
    const created = store(key, NO_METADATA, [
      { action: "assign-uuid", uuid: crypto.randomUUID() },
      { action: "upgrade-format-version", "format-version": Number(version) },
      { action: "set-location", location: json.location ?? `memory:///warehouse/${commits}` },
      { action: "add-schema", schema: json.schema, "last-column-id": 100 },
      { action: "set-current-schema", "schema-id": -1 },
      { action: "add-spec", spec: json["partition-spec"] },
      { action: "set-default-spec", "spec-id": -1 },
      {
        action: "add-sort-order",
        "sort-order": json["write-order"] ?? { "order-id": 0, fields: [] },
      },
      { action: "set-default-sort-order", "sort-order-id": -1 },
      { action: "set-properties", updates: properties },
    ]);
    if (!json["stage-create"]) return created;
    tables.delete(key);
    return { json: { ...created.json, "metadata-location": null } };
  }

  async function onRegister({ json }, namespace) {
    const [key, file] = [`${namespace}\n${json.name}`, json["metadata-location"]];
    if (tables.has(key)) return failure(409, "Table exists");
    const { bytes } = await storage.get(file.replace(/^memory:\/+/, ""));
    tables.set(key, { metadata: decodeMetadata(bytes, file), file });
    return loaded(key);
  }

  function onRename({ json: { source, destination } }) {
    const [from, to] = [source, destination].map(
      (each) => `${each.namespace.join("\u001f")}\n${each.name}`,
    );
    if (!tables.has(from) || !namespaces.has(to.split("\n")[0])) return failure(404, "Not found");
    if (tables.has(to)) return failure(409, "Table exists");
    tables.set(to, tables.get(from)).delete(from);
    return { status: 204 };
  }

  function onTable({ method, json, headers }, key) {
    if (json?.requirements[0]?.type === "assert-create") {
      return tables.has(key) ? failure(409, "Table exists") : store(key, NO_METADATA, json.updates);
    }
    if (!tables.has(key)) return failure(404, "No such table");
    const { metadata, file } = tables.get(key);
    if (method === "DELETE") return tables.delete(key) && { status: 204 };
    if (method === "GET")
      return headers["if-none-match"] === `"${file}"` ? { status: 304 } : loaded(key);
    if (!json.requirements.every((each) => meetsRequirement(metadata, each))) {
      return failure(409, "Requirement failed");
    }
    const taken = ({ snapshot }) =>
      snapshot?.["sequence-number"] <= metadata["last-sequence-number"];
    if (json.updates.some(taken)) return failure(400, "The sequence number is taken");
    return store(key, metadata, json.updates);
  }

  function answer(request) {
    if (request.path === "/api/v1/config") {
      return { json: { defaults: { prefix: "unused" }, overrides: { prefix: "cat/one" } } };
    }
    if (!request.path.startsWith(PREFIX)) return failure(404, "No such route");
    const [, namespace, kind, name] = request.path
      .slice(PREFIX.length)
      .split("/")
      .map(decodeURIComponent);
    if (request.path === `${PREFIX}tables/rename`) return onRename(request);
    if (kind === "register") return onRegister(request, namespace);
    if (!kind) return onNamespaces(request, namespace);
    return name ? onTable(request, `${namespace}\n${name}`) : onTables(request, namespace);
  }

  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams: query } = new URL(incoming.url, "http://127.0.0.1");
    const { method, headers } = incoming;
    const body = await text(incoming);
    const json = headers["content-type"] === "application/json" ? parseExactJson(body) : undefined;
    const request = { method, path, query, headers, body, json, isCommit: !!json?.updates };
    mock.requests.push(request);
    const reply =
      (await mock.intercept?.(request, () => answer(request))) ?? (await answer(request));
    if (reply === "drop") return response.destroy();
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(reply.text ?? (reply.json && stringifyExactJson(reply.json)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  return Object.assign(mock, {
    origin: `http://127.0.0.1:${server.address().port}`,
    url: `http://127.0.0.1:${server.address().port}/api`,
    /** Intercepts only the next commit. */
    onNextCommit(handler) {
      mock.intercept = (request, proceed) => {
        if (!request.isCommit) return undefined;
        mock.intercept = undefined;
        return handler(proceed);
      };
    },
    async stop() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, "close");
    },
  });
}
