import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import kafkajs from "kafkajs";
import { Table } from "varve";
import { rowsOf, temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startKafka } from "../support/kafka.js";

const PARTITIONS = 4;
const consumers = [];
let server;
beforeAll(async () => void (server = await startKafka()), 600_000);
afterAll(async () => {
  for (const { child } of consumers) child.kill("SIGKILL");
  await server?.stop();
});

function startConsumer(path) {
  const child = spawn(process.execPath, [
    "examples/kafka/consumer.js",
    server.broker,
    "clicks",
    path,
  ]);
  let log = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (log += chunk));
  const consumer = {
    child,
    /** Waits for output that matches, from now on. */
    async prints(pattern) {
      for (const from = log.length; !pattern.test(log.slice(from)); await sleep(20)) {
        if (child.exitCode !== null) throw new Error(`The consumer ended:\n${log}`);
      }
    },
  };
  consumers.push(consumer);
  return consumer;
}

test("the Kafka example lands each message once, through rebalances and a kill", async () => {
  const kafka = new kafkajs.Kafka({ brokers: [server.broker], logLevel: kafkajs.logLevel.NOTHING });
  const [admin, producer] = [kafka.admin(), kafka.producer({ idempotent: true })];
  await Promise.all([admin.connect(), producer.connect()]);
  await admin.createTopics({
    topics: [{ topic: "clicks", numPartitions: PARTITIONS }],
    waitForLeaders: false,
  });
  await admin.disconnect();

  let [sent, isSending] = [0, true];
  const sending = (async () => {
    await producer.send({ topic: "clicks", messages: [{ value: "not JSON" }] });
    for (; isSending; await sleep(30)) {
      const messages = Array.from({ length: 20 }, () => ({
        partition: sent % PARTITIONS,
        value: JSON.stringify({ id: sent++, page: "/" }),
      }));
      await producer.send({ topic: "clicks", messages });
    }
  })();

  const path = join(temporaryFolder(), "clicks");
  const first = startConsumer(path);
  await first.prints(/Committed/);
  const second = startConsumer(path);
  await Promise.all(
    [first, second].map(({ prints }) => prints(/partitions: \d,\d\n[^]*Committed/)),
  );
  await sleep(100);
  first.child.kill("SIGKILL");
  await second.prints(/partitions: \d,\d,\d,\d\n[^]*Committed/);
  isSending = false;
  await sending;
  await producer.disconnect();

  const table = await Table.open(path);
  while ((await table.scan({ where: `id >= ${sent - PARTITIONS}` }).count()) < PARTITIONS) {
    await sleep(200);
  }
  second.child.kill("SIGTERM");
  expect(await once(second.child, "exit")).toEqual([0, null]);
  expect((await rowsOf(table)).map(({ id }) => Number(id))).toEqual([...new Array(sent).keys()]);
}, 300_000);
