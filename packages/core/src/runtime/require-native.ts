import { isAbsolute } from "node:path";

/**
 * Loads a package that holds a native addon. No bundler can put an addon into a bundle, and most
 * fail the build when they see one imported, so the package is looked up at run time, in a way that
 * bundlers do not follow. In a bundle, it is found if `node_modules` lies beside or above it.
 */
export function requireNative<Exports>(name: string): Exports {
  // In a CommonJS bundle, import.meta is empty or tells where the bundle was built.
  const isCommonJs = typeof __filename === "string" && isAbsolute(__filename);
  const from = isCommonJs ? __filename : import.meta.url;
  return process.getBuiltinModule("node:module").createRequire(from)(name) as Exports;
}
