import { writeFileSync } from "node:fs";
import { expect, test } from "@jest/globals";
import { GrowingFile } from "../../src/table/growing-file.js";
import { temporaryFolder } from "../support/tables.js";

test("a file that is emptied and outgrows its reader between two reads is not read on", async () => {
  const path = `${temporaryFolder()}/events.csv`;
  writeFileSync(path, "id\n1\n");
  const file = await GrowingFile.open(path, { hasHeader: true, mayBeMissing: false });
  const lines = file.read();
  expect(String((await lines.next()).value)).toBe("id\n1\n");
  writeFileSync(path, "id\n234\n5\n");
  const next = await lines.next();
  await file.close();
  expect(next).toEqual({ done: true, value: undefined });
});
