import { describe } from "@jest/globals";
import { DriverCatalog, MemoryStore, VarveError } from "varve";
import { testCatalogContract } from "./catalog-contract.js";
import { interceptDeltaCommits } from "./faults.js";
import { memoryDriver } from "./memory-driver.js";

function start({ formats, ratifiesCommits }) {
  const storage = new MemoryStore();
  const fixture = {
    storage,
    warehouse: "memory:///elsewhere",
    connect: () => new DriverCatalog(driver, { storage }),
  };
  async function send(kind, apply) {
    const verdict = await fixture.intercept?.(kind, apply);
    if (verdict === "no-reply") throw new VarveError("CATALOG_UNAVAILABLE", "No reply.");
    if (verdict !== "denied") return apply();
    return { kind: "refused", error: new VarveError("CATALOG_FAILED", "Denied.") };
  }
  const driver = { ...memoryDriver({ ratifiesCommits, send }), formats };

  if (!ratifiesCommits) interceptDeltaCommits(fixture);
  return fixture;
}

describe.each([
  ["metadata pointers and Delta locations", { formats: ["iceberg", "delta"] }],
  ["ratified Delta commits", { formats: ["delta"], ratifiesCommits: true }],
])("a driver for %s", (_, kind) => testCatalogContract({ ...kind, start: () => start(kind) }));
