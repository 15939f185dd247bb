/** The benchmark's tables. A range of rows names its table in `data`, or else is of the events. */
import { eventBatches, EVENTS_SCHEMA } from "./events.js";
import { lineitemBatch, LINEITEM_SCHEMA } from "./lineitem.js";
import { nestedBatch, NESTED_SCHEMA } from "./nested-events.js";

const BATCH_ROWS = 65_536;
const OTHERS = {
  lineitem: { schema: LINEITEM_SCHEMA, batch: lineitemBatch },
  nested: { schema: NESTED_SCHEMA, batch: nestedBatch },
};

export function schemaOf({ data }) {
  return data ? OTHERS[data].schema : EVENTS_SCHEMA;
}

export function* batchesOf({ data, ...range }) {
  if (!data) return yield* eventBatches(range);
  const { first = 0, rows } = range;
  for (let done = 0; done < rows; done += BATCH_ROWS) {
    yield OTHERS[data].batch(first + done, Math.min(BATCH_ROWS, rows - done));
  }
}
