import { shellWord } from "../../output/shell-word.js";
import { lagReason, type MaintenanceAction } from "../../table/advice.js";
import type { ReportedTable } from "./table-facts.js";

export interface Recommendation {
  readonly table: string;
  readonly action: MaintenanceAction | "consumer";
  readonly reason: string;
  readonly command: string;
}

const COMMANDS: Record<MaintenanceAction, readonly string[]> = {
  compact: ["optimize"],
  cluster: ["optimize"],
  "fold-deletes": ["optimize"],
  "merge-manifests": ["maintain", "--only", "merge-manifests"],
  checkpoint: ["checkpoint"],
  vacuum: ["vacuum"],
};

export function commandLine(words: readonly string[]): string {
  return ["varve", ...words].map(shellWord).join(" ");
}

/** Consumers come first, because only a person can see to them. The rest go by their gain. */
export function recommend(tables: readonly ReportedTable[], flags: readonly string[]) {
  const forConsumers = tables.flatMap(({ name: table, argument, consumers }) =>
    consumers.flatMap((consumer): Recommendation[] => {
      const reason = consumer.problem
        ? `"${consumer.name}" cannot go on from its position (${consumer.problem}). Reset it or drop it.`
        : lagReason(consumer);
      const command = commandLine(["consumers", argument, ...flags]);
      return reason ? [{ table, action: "consumer", reason, command }] : [];
    }),
  );
  const forTables = tables
    .flatMap(({ name, argument, needs }) => needs.map((need) => ({ name, argument, ...need })))
    .sort((a, b) => b.gain - a.gain)
    .map(({ name: table, argument, action, reason }): Recommendation => {
      const [verb, ...own] = COMMANDS[action];
      return { table, action, reason, command: commandLine([verb, argument, ...own, ...flags]) };
    });
  return [...forConsumers, ...forTables];
}
