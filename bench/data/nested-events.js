/** Events as a web shop sends them: structs, a list of strings and a list of structs, with nulls. */
import * as arrow from "apache-arrow";
import { list, numbers, recordBatch, struct, text } from "./builders.js";
import { mix, USERS } from "./events.js";

export const NESTED_SCHEMA =
  "id long, user struct<id integer, device struct<os string, version string>>, " +
  "page struct<url string, referrer string>, tags array<string>, " +
  "items array<struct<sku integer, price double, quantity integer>>";

const SYSTEMS = ["Android", "iOS", "Windows", "macOS", "Linux"];

export function nestedBatch(first, length) {
  const random = (at, column, size) => mix(4 * first + at + Math.imul(column, 0x9e3779b9)) % size;
  const integers = (count, column, size, isSet) =>
    numbers(new arrow.Int32(), count, (at) => random(at, column, size), isSet);
  return recordBatch(length, {
    id: numbers(new arrow.Int64(), length, (row) => BigInt(first + row)),
    user: struct(length, {
      id: integers(length, 1, USERS, (row) => random(row, 2, 5) > 0),
      device: struct(length, {
        os: text(length, (row) => SYSTEMS[random(row, 3, SYSTEMS.length)]),
        version: text(length, (row) => `${10 + random(row, 4, 8)}.${random(row, 5, 6)}`),
      }),
    }),
    page: struct(length, {
      url: text(length, (row) => `/products/${random(row, 6, 500_000)}?page=${random(row, 7, 9)}`),
      referrer: text(
        length,
        (row) => `https://site-${random(row, 8, 300)}.example/`,
        (row) => random(row, 9, 3) === 0,
      ),
    }),
    tags: list(
      length,
      (row) => random(row, 10, 5),
      (count) => text(count, (item) => `tag-${random(item, 11, 200)}`),
    ),
    items: list(
      length,
      (row) => random(row, 12, 4),
      (count) =>
        struct(count, {
          sku: integers(count, 13, 500_000),
          price: numbers(new arrow.Float64(), count, (item) => random(item, 14, 20_000) / 100),
          quantity: integers(count, 15, 5),
        }),
    ),
  });
}
