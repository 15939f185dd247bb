export type { Fault } from "../../format/fault.js";
export type { FastForwardResult, Ref } from "../../format/table-maintenance.js";
export type { RefOptions } from "./refs.js";
export type { RestoreOptions, RestoreResult } from "./restore.js";
export type { VacuumedFile } from "./sweep.js";
export type { VacuumOptions } from "./vacuum-options.js";
export type { HeldFiles, VacuumResult } from "./vacuum.js";
export type { VerifyOptions, VerifyResult } from "./verify.js";
