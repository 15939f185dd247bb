import type { Pin } from "../../format/table-maintenance.js";

/** Something that keeps erased rows in storage, or that keeps Varve from knowing. */
export interface Obstacle {
  kind: Pin["kind"] | "history" | "rows" | "uncommitted" | "file" | "table";
  /** The name of the tag, branch or consumer, or a path. */
  name: string;
  /** What it does, and what to do about it. */
  message: string;
}

const MESSAGES: Record<Obstacle["kind"], (name: string) => string> = {
  tag: (name) => `The tag ${name} keeps an earlier version. Drop it.`,
  branch: (name) => `The branch ${name} keeps rows of its own. Drop it.`,
  consumer: (name) =>
    `The consumer ${name} has not read the erasure, which it needs for its own copy. Let it catch up, or drop it.`,
  publish: () => "The published Iceberg table shows an earlier version. Publish again.",
  operation: (name) =>
    `A ${name} is reading an earlier version. Let it end. If it was killed, wait 30 minutes.`,
  history: (name) =>
    `The table's own settings keep ${name}, such as a branch's retention or checkpoint protection. Lift them.`,
  rows: (name) => `${name} holds matching rows. If a writer still adds them, stop it.`,
  uncommitted: (name) =>
    `${name} is what a write left, and may hold the rows. Delete it if that write has ended, or wait 24 hours.`,
  file: (name) => `${name} is not the table's, and may hold the rows. Move it or delete it.`,
  table: (name) => `Another table lies at ${name}. Erase the rows there, and move it away.`,
};

export function obstacle(kind: Obstacle["kind"], name: string): Obstacle {
  return { kind, name, message: MESSAGES[kind](name) };
}
