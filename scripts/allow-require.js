/**
 * Runs first in the published package, as it is written here.
 *
 * In an ES module bundle, esbuild gives CommonJS packages, such as the clouds' SDKs, a `require` that
 * throws even for Node's own modules unless there is a global one to hand the call to. Anywhere
 * else, `require` works or does not exist, and this does nothing.
 */
if (typeof require === "function") {
  try {
    require("node:path");
  } catch {
    globalThis.require = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  }
}
