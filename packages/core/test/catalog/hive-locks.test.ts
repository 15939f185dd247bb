import { once } from "node:events";
import { createServer } from "node:net";
import { expect, test } from "@jest/globals";
import { HiveDriver } from "../../src/catalog/hive/hive-driver.js";
import { dictionary, readTable, TABLE } from "../../src/catalog/hive/hive-structs.js";
import { decodeMessage, encodeCall } from "../../src/catalog/hive/thrift.js";

/** A metastore with one table, which does not answer its first alter. */
async function startMetastore({ compares, lands }) {
  const state = { isLocked: false, pointer: "old", alters: 0 };
  const replies = {
    lock: () => ((state.isLocked = true), { 0: { 1: 1n, 2: 1 } }),
    unlock: () => ((state.isLocked = false), {}),
    heartbeat: () => ({}),
    get_table_req() {
      const parameters = dictionary({ metadata_location: state.pointer });
      return { 0: { 1: { [TABLE.name]: "t", [TABLE.parameters]: parameters, 7: {} } } };
    },
    alter_table_with_environment_context(args) {
      const isFirst = state.alters++ === 0;
      if (!isFirst && compares) return { 2: { 1: "The table has been modified." } };
      if (!isFirst || lands) state.pointer = readTable(args[3]).parameters.metadata_location;
      return isFirst ? undefined : {};
    },
  };
  const server = createServer((socket) =>
    socket.once("data", (bytes) => {
      const { method, body } = decodeMessage(bytes);
      const reply = replies[method](body);
      socket.end(reply && encodeCall(method, reply));
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { state, server, url: `thrift://127.0.0.1:${server.address().port}` };
}

test.each([
  [{ compares: false, lands: false }, "committed", { isLocked: true, pointer: "new" }],
  [{ compares: false, lands: true }, "committed", { isLocked: false, pointer: "new" }],
  [{ compares: true, lands: false }, "CATALOG_UNAVAILABLE", { isLocked: false, pointer: "old" }],
])(
  "the lock is kept only while an unanswered commit can do harm: %j",
  async (kind, outcome, after) => {
    const { state, server, url } = await startMetastore(kind);
    const swap = { expected: "old", next: "new", schema: [], partitionBy: [], properties: {} };
    const result = await new HiveDriver(url, {})
      .swapMetadata({ namespace: ["db"], name: "t" }, swap)
      .catch(({ code }) => ({ kind: code }));
    server.close();
    expect([result.kind, state]).toMatchObject([outcome, after]);
  },
);
