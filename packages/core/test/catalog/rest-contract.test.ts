import { describe } from "@jest/globals";
import { catalogFromUrl, MemoryStore } from "varve";
import { startMockCatalog } from "../iceberg/mock-catalog.js";
import { testCatalogContract } from "./catalog-contract.js";
import { restRequestKind } from "./faults.js";

const REPLIES = { "no-reply": "drop", denied: { status: 403 } };

async function start() {
  const storage = new MemoryStore();
  const mock = await startMockCatalog({ storage });
  const fixture = {
    storage,
    warehouse: "memory:///elsewhere",
    connect: () => catalogFromUrl(mock.url, { storage }),
    stop: mock.stop,
  };
  mock.intercept = async ({ json }, proceed) => {
    const kind = restRequestKind(json);
    if (!kind) return undefined;
    const apply = async () => proceed();
    return REPLIES[await fixture.intercept?.(kind, apply)];
  };
  return fixture;
}

describe("RestCatalog", () => testCatalogContract({ formats: ["iceberg"], start }));
