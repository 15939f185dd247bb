import { describe } from "@jest/globals";
import { catalogFromUrl, MemoryStore } from "varve";
import { startMockCatalog } from "../iceberg/mock-catalog.js";
import { testCatalogContract } from "./catalog-contract.js";

const REPLIES = { "no-reply": "drop", denied: { status: 403 } };

async function start() {
  const mock = await startMockCatalog();
  const storage = new MemoryStore();
  const fixture = { connect: () => catalogFromUrl(mock.url, { storage }), stop: mock.stop };
  mock.intercept = async ({ isCommit, json }, proceed) => {
    if (!isCommit && !json?.schema) return undefined;
    const apply = async () => proceed();
    return REPLIES[await fixture.intercept?.(isCommit ? "commit" : "create", apply)];
  };
  return fixture;
}

describe("RestCatalog", () => testCatalogContract({ formats: ["iceberg"], start }));
