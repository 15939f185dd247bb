/**
 * TPC-H's lineitem, with the columns and the ranges of values that its specification gives for scale
 * factor 1. The rows are not dbgen's, and comments are drawn from a shorter list of words.
 */
import * as arrow from "apache-arrow";
import { money, numbers, recordBatch, text } from "./builders.js";
import { mix } from "./events.js";

export const LINEITEM_SCHEMA =
  "l_orderkey long, l_partkey long, l_suppkey long, l_linenumber integer, " +
  "l_quantity decimal(15,2), l_extendedprice decimal(15,2), l_discount decimal(15,2), " +
  "l_tax decimal(15,2), l_returnflag string, l_linestatus string, l_shipdate date, " +
  "l_commitdate date, l_receiptdate date, l_shipinstruct string, l_shipmode string, l_comment string";

const [PARTS, SUPPLIERS] = [200_000, 10_000];
/** 1 January 1992, the days on which orders are placed, and 17 June 1995. */
const [FIRST_DAY, ORDER_DAYS, CURRENT_DAY] = [8035, 2406, 9298];
/** Seven orders of one to seven lines, as each line's order and number. */
const LINES = [3, 7, 1, 5, 2, 6, 4].flatMap((count, order) =>
  Array.from({ length: count }, (_, line) => [order, line + 1]),
);
const INSTRUCTIONS = ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"];
const MODES = ["REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB"];
const WORDS = (
  "parcels crates invoices orders pallets refunds ledgers drafts arrive wait linger settle move " +
  "stall clear return late early final regular special pending even bold quickly slowly carefully " +
  "above across after along among beside the"
).split(" ");

export function lineitemBatch(first, length) {
  const random = (row, column, size) => mix(first + row + Math.imul(column, 0x9e3779b9)) % size;
  const line = (row) => LINES[(first + row) % LINES.length];
  const order = (row) => 7 * Math.floor((first + row) / LINES.length) + line(row)[0];
  const ordered = (row) => FIRST_DAY + (mix(order(row)) % ORDER_DAYS);
  const shipped = (row) => ordered(row) + 1 + random(row, 1, 121);
  const received = (row) => shipped(row) + 1 + random(row, 2, 30);
  const part = (row) => 1 + random(row, 3, PARTS);
  const quantity = (row) => 1 + random(row, 4, 50);
  const price = (key) => 90_000 + (Math.floor(key / 10) % 20_001) + 100 * (key % 1000);
  const longs = (value) => numbers(new arrow.Int64(), length, (row) => BigInt(value(row)));
  const days = (value) => numbers(new arrow.DateDay(), length, value);
  const comment = (row) => {
    let words = "";
    for (let word = 0; words.length < 48; word++)
      words += ` ${WORDS[random(row, 20 + word, WORDS.length)]}`;
    return words.substr(random(row, 5, 5), 10 + random(row, 6, 34));
  };
  return recordBatch(length, {
    l_orderkey: longs((row) => 32 * (order(row) >> 3) + (order(row) & 7) + 1),
    l_partkey: longs(part),
    l_suppkey: longs((row) => 1 + ((part(row) + random(row, 7, 4) * (SUPPLIERS / 4)) % SUPPLIERS)),
    l_linenumber: numbers(new arrow.Int32(), length, (row) => line(row)[1]),
    l_quantity: money(length, (row) => 100 * quantity(row)),
    l_extendedprice: money(length, (row) => quantity(row) * price(part(row))),
    l_discount: money(length, (row) => random(row, 8, 11)),
    l_tax: money(length, (row) => random(row, 9, 9)),
    l_returnflag: text(length, (row) =>
      received(row) > CURRENT_DAY ? "N" : "RA"[random(row, 10, 2)],
    ),
    l_linestatus: text(length, (row) => (shipped(row) > CURRENT_DAY ? "O" : "F")),
    l_shipdate: days(shipped),
    l_commitdate: days((row) => ordered(row) + 30 + random(row, 11, 61)),
    l_receiptdate: days(received),
    l_shipinstruct: text(length, (row) => INSTRUCTIONS[random(row, 12, INSTRUCTIONS.length)]),
    l_shipmode: text(length, (row) => MODES[random(row, 13, MODES.length)]),
    l_comment: text(length, comment),
  });
}
