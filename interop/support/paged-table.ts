import { Table } from "varve";

const COUNT = 70_000;

/** Filters that the page index of `pagedTable` decides for some pages, in SQL that every engine takes. */
export const PAGE_FILTERS = [
  "id = 40000",
  "id IN (0, 16383, 16384, 69999)",
  "name >= 'é 69990'",
  "price < -690",
  "late IS NULL AND id > 39990",
  "late > 69995",
  "ratio > 8749",
];

/** A Delta table of one row group, whose columns have several pages that start at different rows. */
export async function pagedTable(path) {
  const table = await Table.create(path, {
    schema:
      "id int, name string, price decimal(20,2), late long, ratio double, note string, tags array<int>",
  });
  await table.append(
    Array.from({ length: COUNT }, (_, id) => ({
      id,
      name: `é ${String(id).padStart(5, "0")}`,
      price: (-id / 100).toFixed(2),
      late: id < 40_000 ? null : id,
      ratio: id / 8,
      note: id % 9 ? `${id}`.repeat(12) : null,
      tags: id % 4 ? [id, null].slice(0, id % 3) : null,
    })),
  );
  const rowsWhere = async (where) => {
    const rows = await table.scan({ where, columns: ["id", "note", "tags"] }).toArray();
    return rows.sort((a, b) => a.id - b.id);
  };
  return { table, rowsWhere };
}
