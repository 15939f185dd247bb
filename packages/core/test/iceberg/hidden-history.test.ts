import { afterEach, beforeEach, describe, expect, jest, test } from "@jest/globals";
import { MemoryStore, RestCatalog } from "varve";
import { unreadBatches } from "../changes/support.js";
import { failureOf } from "../support/tables.js";
import { startMockCatalog } from "./mock-catalog.js";
import { idsOf, withIds } from "./support.js";

let mock, catalog, onCommit;
beforeEach(async () => {
  mock = await startMockCatalog();
  catalog = new RestCatalog(mock.url, { storage: new MemoryStore() });
  await catalog.createNamespace("db");
  mock.intercept = async (request, proceed) => {
    const handler = request.isCommit && onCommit;
    if (handler) onCommit = undefined;
    return hideHistory((handler && (await handler(proceed))) || proceed());
  };
  jest.spyOn(Math, "random").mockReturnValue(0);
});
afterEach(async () => {
  jest.restoreAllMocks();
  await mock.stop();
});

/** Shows only the current snapshot, and not its parent, as Nessie does. */
function hideHistory(reply) {
  const metadata = reply.json?.metadata;
  if (!metadata) return reply;
  const isCurrent = (each) => each["snapshot-id"] === metadata["current-snapshot-id"];
  metadata.snapshots = metadata.snapshots.filter(isCurrent);
  metadata["snapshot-log"] = metadata["snapshot-log"].filter(isCurrent);
  for (const snapshot of metadata.snapshots) delete snapshot["parent-snapshot-id"];
  return reply;
}

async function twoHandles(options) {
  const table = await catalog.createTable("db", "t", { schema: "id int", ...options });
  await table.append(withIds(1));
  return [table, await catalog.openTable("db", "t")];
}

const MERGING = { properties: { "commit.manifest.min-count-to-merge": "2" } };
const ANSWERS = [
  ["503", () => ({ status: 503 })],
  ["409 to a gateway's repeat", (proceed) => proceed()],
];

describe.each([
  ["V1", { formatVersion: 1 }],
  ["V2", {}],
  ["V2 with merged manifests", MERGING],
])("on %s", (_, options) => {
  test.each(ANSWERS)("a commit that others follow counts once after %s", async (_, answer) => {
    const [table, other] = await twoHandles(options);
    onCommit = async (proceed) => {
      proceed();
      for (const id of [3, 4, 5]) await other.append(withIds(id));
      return answer(proceed);
    };
    expect(await table.append(withIds(2))).toMatchObject({ version: 2, committed: true });
    expect(await idsOf(other)).toEqual([1, 2, 3, 4, 5]);
  });

  test("a commit that loses to one writer follows it", async () => {
    const [table, other] = await twoHandles(options);
    onCommit = async () => void (await other.append(withIds(2)));
    expect(await table.append(withIds(3))).toMatchObject({ version: 3 });
    expect(await idsOf(other)).toEqual([1, 2, 3]);
  });
});

test.each([{}, MERGING])(
  "a commit that loses to several follows them, with %j",
  async (options) => {
    const [table, other] = await twoHandles(options);
    onCommit = async () => {
      for (const id of [2, 3, 4]) await other.append(withIds(id));
    };
    expect(await table.append(withIds(5))).toMatchObject({ version: 5 });
    expect(await idsOf(other)).toEqual([1, 2, 3, 4, 5]);
  },
);

test.each(ANSWERS)("a commit that left no trace is not repeated after %s", async (_, answer) => {
  const [table, other] = await twoHandles();
  onCommit = async (proceed) => {
    proceed();
    await other.optimize();
    for (const id of [3, 4]) await other.append(withIds(id));
    return answer(proceed);
  };
  expect((await failureOf(table.append(withIds(2)))).code).toBe("COMMIT_OUTCOME_UNKNOWN");
  expect(await idsOf(other)).toEqual([1, 2, 3, 4]);
});

test("an upsert into an empty table sees the rows of every writer that it lost to", async () => {
  const table = await catalog.createTable("db", "t", { schema: "id int" });
  const other = await catalog.openTable("db", "t");
  onCommit = async () => {
    for (const id of [1, 2]) await other.append(withIds(id));
  };
  await table.upsert(withIds(1), { on: ["id"] });
  expect(await idsOf(other)).toEqual([1, 2]);
});

test("a consumer follows each commit, and is told when it has missed one", async () => {
  const [table] = await twoHandles();
  const unreadIds = async () =>
    (await unreadBatches(table, "c")).flatMap((batch) => batch.rows().map(({ id }) => id));
  expect(await unreadIds()).toEqual([1]);
  await table.append(withIds(2));
  expect(await unreadIds()).toEqual([2]);
  for (const id of [3, 4]) await table.append(withIds(id));
  expect((await failureOf(unreadIds())).code).toBe("CHANGES_EXPIRED");
});
