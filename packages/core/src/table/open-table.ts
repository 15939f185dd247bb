import { userInfo } from "node:os";
import { isVarveError, messageOf, VarveError } from "#errors";
import type { TableContext } from "../engine/run-transaction.js";
import type { TableMaintenance } from "../format/table-maintenance.js";
import type { TableFormat } from "../format/table-format.js";
import type { TableState } from "../format/table-state.js";
import { AppendQueue } from "../operations/append-queue.js";
import { publishIfAsked } from "../publish/index.js";
import { checkChoice, checkText } from "../runtime/options.js";
import { checkExpectedSchema } from "../schema/expected-schema.js";
import { maintenanceOf, requireDelta } from "./formats.js";

export interface AccessOptions {
  /** Refuses every write. */
  readOnly?: boolean;
  /** Recorded in each commit. By default, the operating system's user name. */
  user?: string;
  /**
   * Is called for failures that do not undo a commit, such as a checkpoint's. By default they are
   * process warnings.
   */
  onWarning?: (warning: VarveError) => void;
}

export const ACCESS_OPTIONS = ["readOnly", "user", "onWarning"];

function systemUser(): string | undefined {
  try {
    return userInfo().username;
  } catch {
    // Containers often run under an id that has no name.
    return undefined;
  }
}

/** Checks the `schema` that a table is opened with, if there is one. */
export async function requireSchema(
  format: TableFormat,
  { schema, signal }: { schema?: string; signal?: AbortSignal },
): Promise<void> {
  checkText("schema", schema);
  if (schema === undefined) return;
  checkExpectedSchema((await format.latest({ signal })).definition.schema, schema);
}

/** What a Table, its Snapshots, writers and consumers share. */
export class OpenTable implements TableContext {
  readonly user: string | undefined;
  readonly appends: AppendQueue = new AppendQueue(this);
  #maintenance: Promise<TableMaintenance> | undefined;

  constructor(
    readonly format: TableFormat,
    readonly access: AccessOptions,
  ) {
    checkChoice("readOnly", access.readOnly, [true, false]);
    checkText("user", access.user);
    this.user = access.user ?? systemUser();
  }

  maintenance(): Promise<TableMaintenance> {
    return (this.#maintenance ??= maintenanceOf(this.format));
  }

  assertWritable(): void {
    if (!this.access.readOnly) return;
    throw new VarveError(
      "READ_ONLY",
      "The table was opened with readOnly. Open it without, to write.",
    );
  }

  async afterCommit(state: TableState): Promise<void> {
    await this.format.afterCommit(state).catch((error: unknown) => {
      this.warn(
        `Version ${state.version} is committed, but the maintenance after it failed`,
        error,
      );
    });
    if (this.format.name !== "delta") return;
    await publishIfAsked(requireDelta(this.format, "publish"), state).catch((error: unknown) => {
      this.warn(`Version ${state.version} is committed, but publishing it failed`, error);
    });
  }

  /**
   * Reports a warning. It never throws, because a successful commit must not look like a failed
   * one.
   */
  warn(what: string, cause: unknown): void {
    const code = isVarveError(cause) ? cause.code : "INTERNAL";
    const warning = new VarveError(code, `${what}: ${messageOf(cause)}`, { cause });
    try {
      (this.access.onWarning ?? process.emitWarning.bind(process))(warning);
    } catch {
      process.emitWarning(warning);
    }
  }
}
