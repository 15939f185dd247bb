import { createHash } from "node:crypto";
import type { Exchange, Reply } from "./http-proxy.js";

const PAGE = 20;
const escape = (text) => text.replace(/[&<>"']/g, (each) => `&#${each.charCodeAt(0)};`);
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const md5 = (bytes, encoding) => createHash("md5").update(bytes).digest(encoding);
const ok = (body = "", headers = {}) => ({ status: 200, body, headers });

export const failure = (status, code, message = "", headers = {}) => ({
  status,
  headers,
  body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
});

/** One bucket that replies as Alibaba documents for the S3 API of OSS. It checks no signature. */
export function fakeOss() {
  const objects = new Map();
  const uploads = new Map();
  const store = (key, bytes) => {
    const etag = `"${md5(bytes, "hex").toUpperCase()}"`;
    objects.set(key, { bytes, etag, time: new Date() });
    return etag;
  };

  function list(query): Reply {
    const prefix = query.get("prefix") ?? "";
    const after = Buffer.from(query.get("continuation-token") ?? query.get("start-after") ?? "");
    const cut = (key) =>
      (query.has("delimiter") && key.indexOf("/", prefix.length) + 1) || Infinity;
    const keys = [...objects.keys()].filter((key) => key.startsWith(prefix));
    const names = [...new Set(keys.map((key) => key.slice(0, cut(key))))]
      .filter((name) => Buffer.from(name).compare(after) > 0)
      .sort((a, b) => Buffer.from(a).compare(Buffer.from(b)));
    const entries = names.slice(0, PAGE).map((name) => {
      if (!objects.has(name))
        return `<CommonPrefixes><Prefix>${escape(name)}</Prefix></CommonPrefixes>`;
      const { bytes, etag, time } = objects.get(name);
      return `<Contents><Key>${escape(name)}</Key><Size>${bytes.length}</Size><ETag>${etag}</ETag><LastModified>${time.toISOString()}</LastModified></Contents>`;
    });
    if (names.length > PAGE) {
      entries.push(`<NextContinuationToken>${escape(names[PAGE - 1])}</NextContinuationToken>`);
    }
    return ok(`<ListBucketResult>${entries.join("")}</ListBucketResult>`);
  }

  function read(key, range): Reply {
    if (!objects.has(key)) return failure(404, "NoSuchKey");
    const { bytes, etag, time } = objects.get(key);
    const headers = { etag, "last-modified": time.toUTCString(), "content-length": bytes.length };
    const [start, last] = range?.match(/\d+/g).map(Number) ?? [];
    // OSS ignores a range that passes the object's end.
    if (!range || last >= bytes.length) return ok(bytes, headers);
    headers["content-range"] = `bytes ${start}-${last}/${bytes.length}`;
    headers["content-length"] = last + 1 - start;
    return { status: 206, headers, body: bytes.subarray(start, last + 1) };
  }

  function deleteMany({ headers, body }): Reply {
    if (headers["content-md5"] !== md5(body, "base64")) return failure(400, "InvalidDigest");
    for (const [, key] of String(body).matchAll(/<Key>(.*?)<\/Key>/g)) {
      objects.delete(key.replace(/&(\w+);/g, (_, name) => ENTITIES[name]));
    }
    return ok("<DeleteResult/>");
  }

  function multipart(key, query, { method, body }): Reply {
    const id = query.get("uploadId") ?? String(uploads.size);
    if (query.has("uploads")) {
      uploads.set(id, []);
      return ok(`<Result><UploadId>${id}</UploadId></Result>`);
    }
    if (method === "PUT") uploads.get(id)[query.get("partNumber") - 1] = body;
    if (method === "POST") store(key, Buffer.concat(uploads.get(id)));
    return ok(method === "POST" ? "<CompleteMultipartUploadResult/>" : "", { etag: '"part"' });
  }

  const oss = {
    objects,
    hasVersioning: false,
    handle(exchange: Exchange): Reply {
      const { method, headers, body } = exchange;
      const { pathname, searchParams: query } = new URL(exchange.url, "http://oss");
      const key = decodeURIComponent(pathname.replace(/^\/[^/]+\/?/, ""));
      if (headers["if-none-match"] || headers["if-match"]) return failure(501, "NotImplemented");
      if (query.has("list-type")) return list(query);
      if (query.has("delete")) return deleteMany(exchange);
      if (query.has("uploads") || query.has("uploadId")) return multipart(key, query, exchange);
      if (method === "DELETE") return (objects.delete(key), { status: 204 });
      if (method !== "PUT") return read(key, headers.range);
      const forbids = headers["x-oss-forbid-overwrite"] === "true" && !oss.hasVersioning;
      if (forbids && objects.has(key)) return failure(409, "FileAlreadyExists");
      return ok("", { etag: store(key, body) });
    },
  };
  return oss;
}
