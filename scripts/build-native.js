/**
 * Rebuilds the addon's binaries, which are committed so that installing needs no compiler. It needs
 * Rust with each target's standard library, and cargo-zigbuild, which links for an older glibc.
 */
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { CRATE, hashOfSources } from "./native-sources.js";

const TARGETS = {
  "linux-x64": "x86_64-unknown-linux-gnu",
  "linux-arm64": "aarch64-unknown-linux-gnu",
};
/** The oldest that Node 20 runs on. */
const GLIBC = "2.28";

const cargo = (args, env) =>
  execFileSync("cargo", args, { cwd: CRATE, stdio: "inherit", env: { ...process.env, ...env } });
const built = resolve(process.env.CARGO_TARGET_DIR ?? join(CRATE, "target"));
const registries = join(process.env.CARGO_HOME ?? join(homedir(), ".cargo"), "registry", "src");

cargo(["fmt", "--check"]);
cargo(["fetch", "--locked"]);
// Panic messages name source files, which must not tell where this machine keeps them.
const flags = readdirSync(registries).map(
  (name) => `--remap-path-prefix=${join(registries, name)}=crates`,
);
for (const [platform, target] of Object.entries(TARGETS)) {
  cargo(["zigbuild", "--release", "--locked", "--target", `${target}.${GLIBC}`], {
    CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f"),
    VARVE_SOURCES: hashOfSources(),
  });
  const binary = join(CRATE, "prebuilt", `${platform}.node`);
  rmSync(binary, { force: true });
  copyFileSync(join(built, target, "release", "libvarve_native.so"), binary);
}
