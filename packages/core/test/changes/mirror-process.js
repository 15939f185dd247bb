/** Mirrors the table at the first URL into the second, and logs every change in the third. */
import { configure, Table } from "../../../../dist/core/src/index.js";

configure({ workers: 0 });
const [source, copy, log] = await Promise.all(
  process.argv.slice(2, 5).map((url) => Table.open(url)),
);
const options = { maxRows: Number(process.argv[5]), follow: false };
const record = (batch, writes) => {
  process.send("writing");
  writes.append(batch.rows().map(({ id, _change_type }) => ({ id, v: _change_type })));
};
await Promise.all([
  source.consumer("copy", options).mirrorTo(copy, { on: ["id"] }),
  source.consumer("log", { ...options, fromVersion: 0 }).writeTo(log, record),
]);
process.disconnect();
