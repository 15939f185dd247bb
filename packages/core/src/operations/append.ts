import type { Operation } from "../engine/run-transaction.js";
import { isHeld } from "../engine/write-input.js";
import { NewRows } from "./new-rows.js";
import type { InputOptions } from "./store-rows.js";

export const APPEND = { name: "WRITE", parameters: { mode: "Append" } } as const;

export function append(input: unknown, options: InputOptions): Operation {
  const rows = new NewRows(input, options);
  return {
    ...APPEND,
    blind: isHeld(input),
    run: (transaction) => rows.insertInto(transaction),
  };
}
