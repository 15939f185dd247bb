import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const CRATE = "packages/native";

/** A hash of what the addon is built from. Each binary holds it, so that a stale one is noticed. */
export function hashOfSources() {
  const sources = readdirSync(join(CRATE, "src"), { recursive: true })
    .filter((name) => name.endsWith(".rs"))
    .map((name) => `src/${name.replaceAll("\\", "/")}`);
  const hash = createHash("sha256");
  for (const name of ["Cargo.toml", "Cargo.lock", "build.rs", ...sources.sort()]) {
    hash.update(readFileSync(join(CRATE, name), "utf8").replaceAll("\r\n", "\n"));
  }
  return hash.digest("hex");
}
