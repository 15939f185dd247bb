import { Option } from "commander";
import type { MaintainResult, MaintenanceAction, MaintenanceStep } from "#core";
import { isVarveError, VarveError } from "#errors";
import type { CommandSpec } from "../framework/command.js";
import { dryRunOption } from "../framework/common-options.js";
import {
  excludeOption,
  finish,
  openLake,
  ROOT_ARGUMENT,
  type LakeFlags,
} from "../framework/lake-root.js";
import type { Session } from "../framework/session.js";
import { commaList, duration } from "../framework/values.js";
import { section } from "../output/section.js";
import { countOf } from "../output/units.js";

interface Flags extends LakeFlags {
  dryRun?: boolean;
  budget?: number;
  only?: MaintenanceAction[];
}

const COLUMNS = ["table", "action", "status", "reason", "gain", "outcome", "error"];
const HEADINGS: Record<MaintenanceStep["status"], string> = {
  planned: "Would run, the greatest gain first",
  done: "Done",
  skipped: "Skipped",
  deferred: "Left for the next run",
  failed: "Failed",
};

export const maintain: CommandSpec<Flags> = {
  name: "maintain",
  summary: "Do the maintenance that pays, for every table in a lake",
  details:
    "The greatest gain goes first. It keeps to each table's retention, and is safe beside writers.",
  arguments: ROOT_ARGUMENT,
  options: [
    dryRunOption,
    new Option("--budget <time>", "stop after this long, such as 30m").argParser(duration),
    new Option(
      "--only <a,b>",
      "of compact, cluster, fold-deletes, merge-manifests, checkpoint and vacuum",
    ).argParser(commaList),
    excludeOption,
  ],
  examples: [
    "varve maintain s3://lake/warehouse --dry-run",
    "varve maintain lake --budget 30m --exclude staging",
  ],
  async run(session, [root], flags) {
    const { dryRun, budget: budgetMs, only } = flags;
    const { lake } = await openLake(session, root, flags);
    let result: MaintainResult;
    try {
      result = await lake.maintain({ dryRun, budgetMs, only, ...session.long });
    } catch (error) {
      if (!isVarveError(error, "ABORTED") || !error.details.completed) throw error;
      await print(session, error.details.completed as MaintainResult);
      throw new VarveError(error.code, error.message);
    }
    const outcomes = result.steps.map(({ table, error }) => ({ name: table, error }));
    await finish(print(session, result), outcomes);
  },
};

function print(session: Session, result: MaintainResult): Promise<void> {
  const steps =
    session.format === "csv"
      ? result.steps.map(({ error, ...step }) => ({
          ...step,
          error: error && `${error.code}: ${error.message}`,
        }))
      : result.steps;
  return session.printResults(steps, COLUMNS, summary(result));
}

function summary({ tables, steps }: MaintainResult): string {
  if (tables === 0) return "Found no Delta or Iceberg table.";
  if (steps.length === 0) return `Nothing to do for ${countOf(tables, "table")}.`;
  const sections = Object.entries(HEADINGS).map(([status, heading]) =>
    section(
      heading,
      steps
        .filter((step) => step.status === status)
        .map(({ table, action, reason, outcome, error }) => [
          table,
          action ?? "",
          error?.code ?? outcome ?? reason ?? "",
        ]),
    ),
  );
  const others = tables - new Set(steps.map(({ table }) => table)).size;
  const rest = others > 0 && `Nothing to do for ${countOf(others, "other table")}.`;
  return [...sections, rest].filter(Boolean).join("\n\n");
}
