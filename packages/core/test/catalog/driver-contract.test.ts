import { describe } from "@jest/globals";
import { DriverCatalog, MemoryStore, VarveError } from "varve";
import { testCatalogContract } from "./catalog-contract.js";
import { memoryDriver } from "./memory-driver.js";

function start({ formats, ratifiesCommits }) {
  const fixture = { connect: () => new DriverCatalog(driver, { storage }) };
  async function send(kind, apply) {
    const verdict = await fixture.intercept?.(kind, apply);
    if (verdict === "no-reply") throw new VarveError("CATALOG_UNAVAILABLE", "No reply.");
    if (verdict !== "denied") return apply();
    return { kind: "refused", error: new VarveError("CATALOG_FAILED", "Denied.") };
  }
  const driver = { ...memoryDriver({ ratifiesCommits, send }), formats };

  // A Delta table that is held by location commits through the store, so the faults go there.
  const storage = new MemoryStore();
  const put = storage.putIfAbsent.bind(storage);
  storage.putIfAbsent = async (path, bytes) => {
    const isCommit = !ratifiesCommits && /_delta_log\/0*[1-9]\d*\.json$/.test(path);
    const verdict = isCommit && (await fixture.intercept?.("commit", () => put(path, bytes)));
    if (!verdict) return put(path, bytes);
    throw new VarveError(verdict === "denied" ? "STORAGE_DENIED" : "STORAGE_UNAVAILABLE", verdict);
  };
  return fixture;
}

describe.each([
  ["metadata pointers and Delta locations", { formats: ["iceberg", "delta"] }],
  ["ratified Delta commits", { formats: ["delta"], ratifiesCommits: true }],
])("a driver for %s", (_, kind) => testCatalogContract({ ...kind, start: () => start(kind) }));
