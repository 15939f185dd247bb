import type { Exchange, Reply } from "./http-proxy.js";

const PAGE = 20;
const json = (value, status = 200) => ({
  status,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(value),
});

export const exception = (name, message = name, status = 403) =>
  json({ RemoteException: { exception: name, message } }, status);
const notFound = () => exception("FileNotFoundException", "No such file", 404);

/** A name node and a data node at one address, with just the replies that the store relies on. */
export function fakeHdfs() {
  const files = new Map();
  const deleted = [];
  let lastId = 0;
  const below = (path) => [...files.keys()].filter((each) => each.startsWith(`${path}/`));
  const namesIn = (path) =>
    new Set(below(path).map((each) => each.slice(path.length + 1).split("/")[0]));
  const statusOf = (path, pathSuffix = "") => {
    const { bytes, ...rest } = files.get(path) ?? {};
    return { pathSuffix, type: bytes ? "FILE" : "DIRECTORY", length: bytes?.length, ...rest };
  };

  const operations = {
    GETFILESTATUS: (path) =>
      files.has(path) || below(path).length > 0 ? json({ FileStatus: statusOf(path) }) : notFound(),
    LISTSTATUS(path) {
      const FileStatus = [...namesIn(path)].map((name) => statusOf(`${path}/${name}`, name));
      return json({ FileStatuses: { FileStatus } });
    },
    LISTSTATUS_BATCH(path, query) {
      const all = namesIn(path);
      // Like Hadoop, this skips files after a name that needs escaping.
      const after = decodeURIComponent(query.get("startAfter") ?? "");
      if (all.size === 0) return notFound();
      const names = [...all].filter((name) => name > after).sort();
      const FileStatus = names.slice(0, PAGE).map((name) => statusOf(`${path}/${name}`, name));
      const remainingEntries = names.length - FileStatus.length;
      const partialListing = { FileStatuses: { FileStatus } };
      return json({ DirectoryListing: { partialListing, remainingEntries } });
    },
    OPEN(path, query) {
      if (!files.has(path)) return notFound();
      const body = files.get(path).bytes.subarray(+query.get("offset"));
      return { status: 200, body: body.subarray(0, +query.get("length")) };
    },
    CREATE(path, _, bytes) {
      files.set(path, { bytes, fileId: ++lastId, modificationTime: Date.now() });
      return { status: 201 };
    },
    APPEND(path, _, bytes) {
      files.get(path).bytes = Buffer.concat([files.get(path).bytes, bytes]);
      return { status: 200 };
    },
    RENAME(path, query) {
      const target = query.get("destination");
      if (!files.has(path)) return notFound();
      if (files.has(target) && query.get("renameoptions") !== "OVERWRITE") {
        return exception("FileAlreadyExistsException");
      }
      files.set(target, files.get(path)).delete(path);
      return { status: 200 };
    },
    DELETE(path) {
      if (below(path).length > 0) return exception("PathIsNotEmptyDirectoryException");
      deleted.push(path);
      return json({ boolean: files.delete(path) });
    },
  };

  function handle({ url, body }: Exchange): Reply {
    const { pathname, searchParams: query } = new URL(url, "http://hdfs");
    const op = query.get("op");
    if (["OPEN", "CREATE", "APPEND"].includes(op) && !query.has("datanode")) {
      return { status: 307, headers: { location: `${url}&datanode=1` } };
    }
    const path = decodeURIComponent(pathname.slice("/webhdfs/v1".length)).replace(/\/$/, "");
    return operations[op](path, query, body);
  }
  return { files, deleted, handle };
}
