/** One of many writer processes. It says "ready", starts at the first input, and prints each acknowledgement. */
import { once } from "node:events";
import { writeSync } from "node:fs";
import { expr, Table } from "../../../../dist/core/src/index.js";

const { job, url, storage, writer, count, parts, changes } = JSON.parse(process.argv[2]);
const table = await Table.open(url, { storage });
const report = (value) => writeSync(1, `${JSON.stringify(value)}\n`);
const batchRows = (batch) => [0, 1, 2].map((item) => ({ writer, batch, item, part: item % parts }));

const JOBS = {
  async append() {
    for (let batch = 0; batch < count; batch++) {
      await table.append(batchRows(batch));
      report(batch);
    }
  },

  /** Like a Kafka consumer that has fallen back a little behind the table. */
  async resume() {
    const appId = `source-${writer}`;
    const buffered = table.writer({
      maxRows: 9,
      onCommit: ({ txns }) => report(Number(txns[0].version)),
    });
    const stored = Number((await table.txnVersion(appId)) ?? 0);
    for (let batch = Math.max(0, stored - 2); batch < count; batch++) {
      await buffered.write(batchRows(batch), { txn: { appId, version: batch } });
    }
    await buffered.close();
  },

  async change() {
    for (const change of changes) {
      const { ids, upsert, add } = change;
      const { version, committed } = await (upsert === undefined
        ? table.update({
            set: { value: expr`(value * 31 + ${add}) % 1000003` },
            where: expr`id IN ${ids}`,
          })
        : table.upsert(
            ids.map((id) => ({ id, value: upsert })),
            { on: ["id"] },
          ));
      report({ ...change, version, committed });
    }
  },
};

report("ready");
await once(process.stdin, "data");
process.stdin.on("end", () => process.exit(1)).unref();
await JOBS[job]();
