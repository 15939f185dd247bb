export { mayUseProxy } from "./cloud/proxy.js";
export type { Folder } from "./folder.js";
export { LocalStore } from "./local/local-store.js";
export { MemoryStore } from "./memory-store.js";
export type * from "./object-store.js";
export { openFolder } from "./open-folder.js";
export type * from "./options.js";
export { isTemporaryPath } from "./paths.js";
export { readRequired } from "./read-required.js";
export { fromUtf8, toUtf8 } from "./utf8.js";
export { shareEventLoop } from "./local/blocking.js";
export {
  errorType,
  IN_SECONDS,
  instrumentsOf,
  openTelemetry,
  type OpenTelemetry,
} from "./open-telemetry.js";
