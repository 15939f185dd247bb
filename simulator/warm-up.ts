import { MemoryStore, Table } from "./varve.js";

/**
 * Makes Varve load the libraries that it loads on first use. Loading takes real time, which would
 * make the first seed of a process run differently from the same seed later on.
 */
export async function warmUp(): Promise<void> {
  const rows = [{ key: 1 }, { key: 2 }];
  const properties = { "delta.enableDeletionVectors": "true" };
  const storage = new MemoryStore();
  const delta = await Table.create("memory://delta", { rows, properties, storage });
  await delta.delete({ where: "key = 1" });
  await delta.checkpoint();
  const { location } = await delta.publish();
  await (await Table.open(location, { storage })).scan().toArray();
}
