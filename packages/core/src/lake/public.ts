export type { MaintenanceAction } from "../table/advice.js";
export type { LakeError } from "./find-tables.js";
export { Lake, type LakeOptions } from "./lake.js";
export type { LakeTable } from "./list-tables.js";
export type { MaintainOptions, MaintainResult, MaintenanceStep } from "./maintain.js";
export type { LakeReport, ReportOptions } from "./report/report.js";
