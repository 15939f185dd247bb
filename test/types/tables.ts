import { expr, fromFiles, Table, type Catalog, type Snapshot, type TableOf } from "varve";
import { typeOf } from "./expect.js";

const SCHEMA =
  "id long not null, price decimal(9,2), at timestamp, address struct<city: string not null>";
const orders = await Table.create("orders", { schema: SCHEMA, rows: [{ id: 1 }] });
type Order = {
  id: bigint;
  price: string | null;
  at: string | null;
  address: { city: string } | null;
};
declare function rowOf<Row>(rows: AsyncIterable<Row>): Row;
declare const catalog: Catalog;
declare const text: string;

// Reads.
typeOf(rowOf(orders.scan())).is<Order>();
typeOf(rowOf((await orders.snapshot()).scan({ where: "id > 1" }))).is<Order>();
typeOf(rowOf((await Table.open("orders", { schema: SCHEMA })).scan())).is<Order>();
typeOf(rowOf((await catalog.openTable("a", "b", { schema: SCHEMA })).scan())).is<Order>();
typeOf(rowOf((await catalog.createTable("a", "b", { schema: SCHEMA })).scan())).is<Order>();
// @ts-expect-error: there is no such column
void rowOf(orders.scan()).prize;
typeOf(rowOf(orders.scan({ columns: ["ID", "address.city", "added"] }))).is<{
  id: bigint;
  "address.city": string | null;
  added: unknown;
}>();
typeOf(rowOf(orders.scan({ columns: ["at"], timestamps: "date" }))).is<{ at: Date | null }>();
typeOf(rowOf(orders.scan({ columns: [text] })).id).is<bigint | undefined>();
typeOf(rowOf(orders.scan({ lineage: true }))._commit_version).is<bigint | null>();
typeOf(rowOf(orders.scan<{ id: 1n }>())).is<{ id: 1n }>();
// @ts-expect-error: there is no such option
orders.scan({ colums: ["id"] });

// Appends.
await orders.append([{ id: 1, price: 19.9, at: new Date(), address: { city: "Oslo" } }]);
await orders.append({ id: 1n, price: null }, { txn: { appId: "a", version: 1 } });
await orders.append(orders.scan());
await orders.append(orders.scan().batches());
await orders.append(fromFiles("orders.csv"));
await orders.append([{ id: 1, note: "", address: { city: "", zip: 1 } }], { mergeSchema: true });
// @ts-expect-error: id is missing
await orders.append([{ price: "1" }]);
// @ts-expect-error: id is missing
await orders.append([{}]);
// @ts-expect-error: id is missing
await orders.overwrite([{ note: "" }], { mergeSchema: true });
// @ts-expect-error: id is missing
await Table.create("orders", { schema: SCHEMA, rows: [{ price: "1" }] });
// @ts-expect-error: id is missing
await orders.stage([{ price: "1" }]);
// @ts-expect-error: id is missing
await orders.transaction((writes) => writes.append([{ price: "1" }]));
// @ts-expect-error: id is not nullable
await orders.append([{ id: null }]);
// @ts-expect-error: there is no such column
await orders.append([{ id: 1, prize: "1" }]);
// @ts-expect-error: a city is a string
await orders.append([{ id: 1, address: { city: 5 } }]);
// @ts-expect-error: there is no such option
await orders.append([{ id: 1 }], { mergeSchemas: true });

// Row changes.
await orders.upsert([{ id: 1, price: "2" }], { on: ["id"] });
await orders.upsert([{ price: "2" }], { on: ["price"] });
await orders.upsert([{ id: 1, op: "d" }], { on: ["id"], deleteWhen: "op = 'd'" });
// @ts-expect-error: the key is missing
await orders.upsert([{ price: "2" }], { on: ["id"] });
// @ts-expect-error: there is no such column
await orders.upsert([{ id: 1, prize: "2" }], { on: ["id"] });
// @ts-expect-error: there is no such key
await orders.upsert([{ id: 1 }], { on: ["key"] });
// @ts-expect-error: a price is not a boolean
await orders.transaction((writes) => writes.upsert([{ id: 1, price: true }], { on: ["id"] }));
await orders.update({ set: { price: expr`price * 2`, "address.city": "Oslo" } });
// @ts-expect-error: there is no such column
await orders.update({ set: { prize: 1 } });

// The writer.
await orders.writer({ onInvalidRow: (row) => row.id }).write([{ id: 1 }]);
await orders.writer({ mergeSchema: true }).writeDurably({ id: 1, note: "" });
// @ts-expect-error: id is missing
await orders.writer().write({ price: "1" });
// @ts-expect-error: there is no such column
await orders.writer().writeDurably({ id: 1, prize: "1" });
await orders.writer({ rescueColumn: "_rescued" }).write({ id: 1, price: true, note: "" });
await orders.writer({ on: ["id"], deleteWhen: "op = 'd'" }).write({ id: 1, op: "d" });
// @ts-expect-error: the key is missing
await orders.writer({ on: ["id"] }).write({ price: "1" });

// The change feed.
const change = rowOf(orders.changes({ fromVersion: 0, columns: ["price"], pairBy: ["id"] }));
typeOf(change.price).is<string | null>();
typeOf(change._commit_version).is<bigint>();
typeOf(change._before).is<{ price: string | null } | null | undefined>();
// @ts-expect-error: the column was not selected
void change.id;
typeOf(rowOf(orders.consumer("cache")).added()).is<Order[]>();
await orders.consume("cache", (batch) => typeOf(batch.removed()).is<{ id: bigint }[]>(), {
  columns: ["id"],
});
await orders.consumer("copy").writeTo(orders, (batch, writes) => writes.append(batch.added()));
await orders.consumer("copy").mirrorTo(orders, { on: ["id"] });

// Typed and untyped tables work together.
const loose = await Table.create("orders", { schema: text });
typeOf(rowOf(loose.scan({ columns: ["id"] }))).is<Record<string, unknown>>();
await loose.append([{ anything: 1 }]);
await loose.append(orders.scan());
await orders.append(loose.scan());
await orders.append([] as object[]);
await orders.upsert(await loose.scan().toArray(), { on: ["id"] });
await orders.update({ set: rowOf(loose.scan()) });
await orders.writer().write(rowOf(loose.scan()));
orders satisfies Table;
orders satisfies TableOf<typeof SCHEMA>;
(await orders.snapshot()) satisfies Snapshot;
await orders.append([{ id: 1 }], { basedOn: await orders.snapshot() });

// A row type that the user declares comes before the schema.
interface Declared {
  id: bigint;
  price: string;
}
const declared = await Table.create<Declared>("orders", { schema: SCHEMA, rows: [{ id: 1n }] });
typeOf(rowOf(declared.scan())).is<Declared>();
await declared.append([{ price: "1" }], { mergeSchema: true });
await declared.upsert([{ id: 1 }], { on: ["id"] });
await declared.writer({ maxRows: 1 }).write({ id: 1n, price: "1" });
export const annotated: Table<Declared> = await Table.create("orders", { schema: SCHEMA });
export const opened: Table<Declared> = await Table.open("orders");

export async function copy<Row>(url: string, rows: Row[]): Promise<Row[]> {
  const table: Table<Row> = await Table.open<Row>(url);
  await table.append(rows);
  return [...(await table.scan().toArray()), ...(await loose.scan<Row>().toArray())];
}
