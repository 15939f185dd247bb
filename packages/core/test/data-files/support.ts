import { expect } from "@jest/globals";
import { MemoryStore } from "varve";
import { scalarsOf } from "../../src/columns/scalars.js";
import { readBatches } from "../../src/data-files/file-reader.js";
import { openDataFile } from "../../src/format/file-formats.js";
import { seededRandom } from "../support/random.js";

const FUZZ_RUNS = Number(process.env.VARVE_FUZZ_RUNS ?? 150);
/** Damage can also give a column another type or value, or name a feature that we lack. */
const REFUSALS = [
  "CORRUPT_FILE",
  "UNSUPPORTED_FEATURE",
  "INVALID_VALUE",
  "SCHEMA_MISMATCH",
  "LIMIT_EXCEEDED",
];

export async function opened(format, bytes) {
  const store = new MemoryStore();
  await store.put("file", bytes);
  return openDataFile(store, { format, path: "file", size: bytes.length });
}

/** The scalars of each column, by its name. */
export async function valuesOf(file, fields = file.fields, matchBy = "name") {
  const values = Object.fromEntries(fields.map(({ name }) => [name, []]));
  for await (const { columns } of readBatches(file, fields, { matchBy })) {
    fields.forEach(({ name }, at) => values[name].push(...scalarsOf(columns[at])));
  }
  return values;
}

/** These formats have no checksum, so a changed byte may go unseen, but a cut never does. */
export async function expectDamageNoticed(format, original) {
  const { below } = seededRandom(original.length);
  const { fields } = await opened(format, original);
  const outcomeOf = async (bytes) => {
    try {
      const file = await opened(format, bytes);
      let rows = 0;
      for await (const { length } of readBatches(file, fields, { matchBy: "name" })) rows += length;
      return rows === file.rowCount ? "read" : "wrong count";
    } catch (error) {
      return error.code ?? error.stack;
    }
  };
  const outcomes = new Set();
  for (let run = 0; run < FUZZ_RUNS; run++) {
    const bytes = Uint8Array.from(original);
    const at = below(bytes.length);
    if (run % 3 === 0) bytes[at] ^= 1 << below(8);
    else bytes.fill(run % 3 === 1 ? 0xff : below(256), at, at + 1 + below(8));
    outcomes.add(await outcomeOf(bytes));
  }
  expect(outcomes).toContain("CORRUPT_FILE");
  expect([...outcomes].filter((outcome) => !["read", ...REFUSALS].includes(outcome))).toEqual([]);
  for (const length of [0, 3, 20, original.length - 1]) {
    expect(await outcomeOf(original.subarray(0, length))).toBe("CORRUPT_FILE");
  }
}
