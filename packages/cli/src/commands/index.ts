import type { CommandGroup, CommandSpec } from "../framework/command.js";
import { alter } from "./alter.js";
import { append } from "./append.js";
import { catalog } from "./catalog.js";
import { changes } from "./changes.js";
import { checkpoint } from "./checkpoint.js";
import { constraint } from "./constraint.js";
import { consumers } from "./consumers.js";
import { convert } from "./convert.js";
import { copy } from "./copy.js";
import { create } from "./create.js";
import { deleteRows } from "./delete.js";
import { describe } from "./describe.js";
import { diff } from "./diff.js";
import { erase } from "./erase.js";
import { files } from "./files.js";
import { history } from "./history.js";
import { maintain } from "./maintain.js";
import { merge } from "./merge.js";
import { optimize } from "./optimize.js";
import { overwrite } from "./overwrite.js";
import { publish } from "./publish.js";
import { branch, tag } from "./refs.js";
import { replicate } from "./replicate.js";
import { report } from "./report.js";
import { restore } from "./restore.js";
import { scan } from "./scan.js";
import { sql } from "./sql.js";
import { tables } from "./tables.js";
import { types } from "./types.js";
import { update } from "./update.js";
import { vacuum } from "./vacuum.js";
import { verify } from "./verify.js";

/** The commands, grouped by the heading under which help lists them. */
export const COMMANDS: Record<string, readonly (CommandSpec | CommandGroup)[]> = {
  Read: [scan, sql, changes, diff, files, history, describe, types],
  Write: [append, overwrite, merge, update, deleteRows, replicate],
  Define: [create, alter, constraint, convert, catalog],
  Versions: [restore, tag, branch, copy],
  Maintain: [optimize, vacuum, checkpoint, verify, publish, erase, consumers],
  "Whole lake": [tables, maintain, report],
};
