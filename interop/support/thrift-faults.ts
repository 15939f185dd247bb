import { once } from "node:events";
import { connect, createServer } from "node:net";
import { decodeMessage, encodeCall } from "../../packages/core/src/catalog/hive/thrift.js";

const KINDS = { create_table: "create", alter_table_with_environment_context: "commit" };

async function readMessage(socket) {
  let bytes = Buffer.alloc(0);
  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    bytes = Buffer.concat([bytes, chunk]);
    const message = decodeMessage(bytes);
    if (message) return { ...message, bytes };
  }
}

/**
 * Stands before a Hive Metastore, and gives its calls to a contract fixture's `intercept`. The lock
 * of an intercepted commit is taken away, as if it had expired, so that other writers can get in.
 * `fixture.loseReplyTo` names a method whose next reply is dropped, and `fixture.cannotCompare`
 * answers a conditional alter as a metastore with direct SQL turned off does.
 */
export async function startThriftFaults(port, fixture) {
  let lock;
  // Hive 4 on Derby can deadlock on simultaneous lock calls, so the writers' calls go one at a time.
  let last = Promise.resolve();
  const send = (bytes) => (last = last.catch(() => undefined).then(() => exchange(bytes)));
  async function exchange(bytes) {
    const socket = connect({ host: "127.0.0.1", port });
    socket.write(bytes);
    return (await readMessage(socket).finally(() => socket.destroy())).bytes;
  }
  const server = createServer((socket) => relay(socket).catch(() => socket.destroy()));
  async function relay(socket) {
    const { method, body, bytes } = await readMessage(socket.on("error", () => undefined));
    if (method === "heartbeat") lock = body;
    const intercept = KINDS[method] && fixture.intercept;
    if (intercept && KINDS[method] === "commit") await send(encodeCall("unlock", lock));
    const verdict = await intercept?.(KINDS[method], () => send(bytes));
    if (verdict === "no-reply") return socket.destroy();
    // A reply differs from a call only in a byte that the client reads for exceptions of Thrift's own.
    const denial = encodeCall(method, { 2: { 1: "AccessControlException: Permission denied" } });
    if (fixture.cannotCompare && bytes.includes("expected_parameter_key")) {
      const message = "Cannot update parameter with JDO, make sure direct SQL is enabled";
      return socket.end(encodeCall(method, { 2: { 1: message } }));
    }
    const reply = verdict === "denied" ? denial : await send(bytes);
    if (fixture.loseReplyTo !== method) return socket.end(reply);
    fixture.loseReplyTo = undefined;
    socket.destroy();
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `thrift://127.0.0.1:${server.address().port}`, stop: () => void server.close() };
}
