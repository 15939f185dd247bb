// Appends a Kafka topic of JSON events to a table, exactly once. Run as many as you like:
//
//   node consumer.js localhost:9092 clicks lake/clicks
//
// Each commit stores its partitions' offsets with the rows, so the table, and not Kafka, says where
// to resume. It needs `npm install kafkajs`.
import kafkajs from "kafkajs";
import { Table } from "varve";

const [brokers, topic, path] = process.argv.slice(2);
const table = await Table.create(path, {
  schema: "id long not null, page string",
  ifNotExists: true,
});
const writer = table.writer({
  maxDelayMs: 200,
  compact: true,
  onInvalidRow: (row, error) => console.error(`Skipped ${JSON.stringify(row)}: ${error.message}`),
  onCommit: ({ metrics }) => console.log(`Committed ${metrics.rowsInserted} rows.`),
});

const kafka = new kafkajs.Kafka({ brokers: brokers.split(","), logLevel: kafkajs.logLevel.ERROR });
const consumer = kafka.consumer({
  groupId: `varve-${topic}`,
  sessionTimeout: 10_000,
  heartbeatInterval: 1000,
  maxWaitTimeInMs: 500,
});

/** The partitions that have been moved to the table's offset since the last rebalance. */
const resumed = new Set();
consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
  resumed.clear();
  console.log(`Assigned partitions: ${payload.memberAssignment[topic]?.join() ?? "none"}`);
});
consumer.on(consumer.events.CRASH, ({ payload }) => {
  if (!payload.restart) process.exitCode = 1;
});

/** A message that is not JSON gives no row, but still moves the offset. */
function rowsOf({ value, offset }) {
  try {
    return value === null ? [] : [JSON.parse(value)];
  } catch (error) {
    console.error(`Skipped offset ${offset}: ${error.message}`);
    return [];
  }
}

async function eachBatch({ batch: { partition, messages }, resolveOffset, heartbeat, isStale }) {
  const appId = `${topic}-${partition}`;
  if (!resumed.has(partition)) {
    await writer.discard(appId);
    const stored = await table.txnVersion(appId);
    // Kafka takes the offset -2 for the start of the partition.
    consumer.seek({ topic, partition, offset: String(stored === undefined ? -2 : stored + 1n) });
    resumed.add(partition);
    return;
  }
  for (const message of messages) {
    if (isStale()) return;
    await writer.write(rowsOf(message), { txn: { appId, version: BigInt(message.offset) } });
    resolveOffset(message.offset);
  }
  await heartbeat();
}

await consumer.connect();
await consumer.subscribe({ topic, fromBeginning: true });
await consumer.run({ autoCommit: false, eachBatchAutoResolve: false, eachBatch });

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    await consumer.disconnect();
    await writer.close();
  });
}
