/** A scan of an Iceberg table of ORC files, against one of the same rows in Parquet. */
import { join } from "node:path";
import { median } from "../harness/statistics.js";
import { EVENT_ROWS } from "./sizes.js";

const RUNS = 7;

async function scanOrc(workspace) {
  const rows = workspace.scaled(EVENT_ROWS);
  const parquet = await workspace.build("varve", workspace.scratch(), { rows, format: "iceberg" });
  const warehouse = workspace.scratch();
  await workspace.run("peer", "orc_table", {
    table: warehouse,
    input: await workspace.input("peer", { rows }),
  });
  const orc = join(warehouse, "db/events/metadata/v1.metadata.json");
  const seconds = new Map([
    [parquet, []],
    [orc, []],
  ]);
  for (let run = 0; run < RUNS; run++) {
    for (const [table, times] of seconds) {
      times.push((await workspace.measure("varve", [{ task: "scan", table }])).seconds);
    }
  }
  const [inParquet, inOrc] = [...seconds.values()].map(median);
  return [
    { label: "Scan the events table in ORC", value: 1000 * inOrc, unit: "ms" },
    { label: "That time ÷ the time in Parquet", value: inOrc / inParquet, unit: "×", atMost: 3 },
  ];
}

export const orcWorkloads = [
  { group: "limits", name: "scan-orc", title: "Scan ORC files", measure: scanOrc },
];
