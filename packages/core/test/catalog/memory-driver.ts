/** A catalog in a few Maps, written against the public API alone, as a user would write one. */
import { type CatalogDriver, type CommitRatifier, VarveError } from "varve";

const COMMITTED = { kind: "committed" } as const;
const LOST = { kind: "lost" } as const;

const key = (namespace) => JSON.stringify(namespace);
const failed = (message) => new VarveError("CATALOG_FAILED", message);

/** `send(kind, apply)` stands for the network, and carries each conditional write. */
export function memoryDriver({
  ratifiesCommits = false,
  permitsMaintenance = true,
  send = (_, apply) => apply(),
} = {}) {
  const namespaces = new Map();
  const tablesOf = (namespace) => namespaces.get(key(namespace));
  const find = ({ namespace, name }) => tablesOf(namespace)?.get(name);

  const ratifierOf = (table, stored): CommitRatifier => ({
    async getCommits() {
      if (find(table) !== stored) throw new VarveError("TABLE_NOT_FOUND", "It was dropped.");
      return { latestVersion: stored.latestVersion, commits: [...stored.commits] };
    },
    ratify: (commit) =>
      send("commit", async () => {
        if (find(table) !== stored || commit.version !== stored.latestVersion + 1) return LOST;
        stored.latestVersion = commit.version;
        stored.commits.push(commit);
        return COMMITTED;
      }),
    permits: async () => permitsMaintenance,
    async markPublished(version) {
      stored.commits = stored.commits.filter((commit) => commit.version > version);
    },
  });

  const driver: CatalogDriver = {
    url: "memory:",
    formats: ["iceberg", "delta"],
    async listNamespaces(parent) {
      const all = [...namespaces.keys()].map((text) => JSON.parse(text));
      return all.filter((levels) => key(levels.slice(0, -1)) === key(parent));
    },
    async createNamespace(namespace) {
      if (tablesOf(namespace)) return false;
      namespaces.set(key(namespace), new Map());
      return true;
    },
    async dropNamespace(namespace) {
      if (tablesOf(namespace)?.size > 0) throw failed("The namespace is not empty.");
      return namespaces.delete(key(namespace));
    },
    async listTables(namespace) {
      if (!tablesOf(namespace)) throw failed("There is no such namespace.");
      return [...tablesOf(namespace).keys()];
    },
    async getTable(table) {
      const stored = find(table);
      if (!stored) return undefined;
      const isManaged = stored.entry.log?.protocol.writerFeatures?.includes("catalogManaged");
      return { ...stored.entry, ...(isManaged && { ratifier: ratifierOf(table, stored) }) };
    },
    defaultLocation: async (_, folderName) => ({
      location: `memory:///warehouse/${folderName}`,
      properties: ratifiesCommits ? { "delta.feature.catalogManaged": "supported" } : {},
    }),
    async renameTable(from, to) {
      if (!find(from)) return "missing";
      if (!tablesOf(to.namespace)) throw failed("There is no such namespace.");
      if (find(to)) return "taken";
      tablesOf(to.namespace).set(to.name, find(from));
      tablesOf(from.namespace).delete(from.name);
      return "renamed";
    },
    addTable: (table, entry) =>
      send("create", async () => {
        const tables = tablesOf(table.namespace);
        if (!tables) return { kind: "refused", error: failed("There is no such namespace.") };
        if (tables.has(table.name)) return LOST;
        tables.set(table.name, { entry, latestVersion: 0, commits: [] });
        return COMMITTED;
      }),
    swapMetadata: (table, { expected, next }) =>
      send("commit", async () => {
        const stored = find(table);
        if (stored?.entry.metadataLocation !== expected) return LOST;
        stored.entry = { ...stored.entry, metadataLocation: next };
        return COMMITTED;
      }),
    dropTable: async ({ namespace, name }) => tablesOf(namespace)?.delete(name) ?? false,
  };
  return driver;
}
