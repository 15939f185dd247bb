// Makes a Delta table of a coffee shop's orders, changes it, and reads it back: now, and as it was.
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expr, fromFiles, Table } from "varve";

const path = "example-output/orders";
rmSync(path, { recursive: true, force: true });

const orders = await Table.create(path, {
  schema: `id long not null, placed timestamp, city string, item string, quantity int,
           amount decimal(10,2), status string, day date generated always as (cast(placed as date))`,
  partitionBy: ["day"],
  properties: { "delta.enableChangeDataFeed": "true" },
  constraints: { positive_amount: "amount > 0" },
});

// The table remembers the `txn`, so loading the same file again adds nothing.
const csv = fileURLToPath(new URL("orders.csv", import.meta.url));
const txn = { appId: "import", version: 1 };
const loaded = await orders.append(fromFiles(csv), { txn });
const replay = await orders.append(fromFiles(csv), { txn });
console.log(
  `Loaded ${loaded.metrics.rowsInserted} orders. Loading them again added ${replay.metrics.rowsInserted}.`,
);

const shipped = await orders.update({
  set: { status: "shipped" },
  where: expr`status = 'open' AND city = ${"Lyon"}`,
});
await orders.delete({ where: "status = 'cancelled'" });

const columns = ["id", "city", "item", "amount", "status"];
const large = orders.scan({ where: "day = DATE '2026-03-05' AND amount > 100", columns });
console.log("\nLarge orders of 5 March:");
console.table(await large.toArray());
console.log(`That read ${large.report.filesRead} of ${large.report.filesTotal} files.`);

console.log(`\nWhat version ${shipped.version} changed:`);
const changes = orders.changes({ fromVersion: shipped.version, toVersion: shipped.version });
console.table(await changes.toArray(), ["id", "status", "_change_type"]);

const before = await orders.snapshot({ version: loaded.version });
console.log(
  `\n${await orders.scan().count()} orders now, ${await before.scan().count()} at version ${before.version}.`,
);
console.log(`The table is in ${path}. Try: npx varve history ${path}`);
