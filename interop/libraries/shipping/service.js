/** What each bundle and install must be able to do. It reports what it saw. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { catalogFromUrl, fromFiles, replicate, Table } from "varve";
import { sql } from "varve/sql";

const ROWS = 300_000;

/** `stores` holds each cloud's URL and options. `hangUp` is a host and port that drops each call. */
export async function exercise(folder, { stores, hangUp }) {
  const report = {};
  for (const format of ["delta", "iceberg"]) report[format] = await roundTrip(folder, format);
  for (const [name, { url, storage }] of Object.entries(stores)) {
    report[name] = await outcome(async () => {
      await Table.appendTo(url, [{ id: 1 }], { storage });
      return (await (await Table.open(url, { storage })).scan().toArray()).length;
    });
  }
  const credentials = { accessKeyId: "id", secretAccessKey: "key" };
  const glue = { endpoint: stores.gcs.storage.gcs.endpoint, region: "us-east-1", credentials };
  const list = (url, options) => outcome(async () => catalogFromUrl(url, options).listNamespaces());
  report.glue = await list("glue:", glue);
  report.postgres = await list(`postgres://user:password@${hangUp}/db`);
  const source = `mysql://user:password@${hangUp}/db`;
  report.mysql = await outcome(() => replicate(source, join(folder, "db"), { tables: ["t"] }));
  report.sql = await outcome(async () => {
    const tables = { t: await Table.open(join(folder, "delta")) };
    await sql("DELETE FROM t WHERE id = 2", { tables });
    return Number((await (await sql("SELECT count(*) AS n FROM t", { tables })).toArray())[0].n);
  });
  return report;
}

/** Beside the rows, this needs each part that is loaded late: CSV, deletes, Avro and Arrow. */
async function roundTrip(folder, format) {
  const table = await Table.create(join(folder, format), {
    schema: "id long not null, name string",
    format,
    properties: format === "delta" ? { "delta.enableDeletionVectors": "true" } : {},
  });
  await table.append(Array.from({ length: ROWS }, (_, id) => ({ id, name: `name ${id % 1000}` })));
  await writeFile(join(folder, "more.csv"), `id,name\n${ROWS},from a file\n`);
  await table.append(fromFiles(join(folder, "more.csv")));
  await table.delete({ where: "id = 1" });
  let sum = 0n;
  for await (const { id } of table.scan()) sum += id;
  return { rows: (await table.scan().toArrow()).numRows, sum: Number(sum) };
}

function outcome(work) {
  return work().catch(({ code, message }) =>
    code === "MISSING_DEPENDENCY" ? /npm install .+$/.exec(message)[0] : (code ?? message),
  );
}
