/**
 * Builds the package's entry points into `dist`, as bundles. Node takes over a millisecond to load
 * each module, which every command would pay some hundreds of times.
 */
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, posix, resolve } from "node:path";
import { build } from "esbuild";

const { bin, exports, imports } = JSON.parse(readFileSync("package.json", "utf8"));
const sourceOf = (built) => resolve(built.replace("dist/", "packages/").replace(/\.js$/, ".ts"));
// The workspaces are not published, so they go into the bundles. Other packages stay outside.
const workspaces = Object.entries(imports).filter(([, to]) => to.endsWith(".js"));
const alias = Object.fromEntries(workspaces.map(([name, to]) => [name, sourceOf(to)]));

const options = {
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20",
  outbase: "packages",
  outdir: "dist",
  alias,
};

rmSync("dist/core/chunks", { recursive: true, force: true });
const { outputFiles } = await build({
  ...options,
  write: false,
  entryPoints: [sourceOf(bin.varve), ...Object.values(alias)],
  splitting: true,
  // The CLI finds package.json by a relative path, so chunks lie as deep as its source does.
  chunkNames: "core/chunks/[name]-[hash]",
  // A CommonJS file stays one, so that a service's bundler sees its `require`.
  loader: { ".cjs": "copy" },
  assetNames: "core/chunks/[name]-[hash]",
});

for (const { path, text } of outputFiles) {
  // esbuild turns each top-level `const` into a `var`, which V8 has to load and check at every use.
  const constants = text.replaceAll(/^var (?=([A-Z][A-Z\d_]+|\[[A-Z\d_, ]+\]) = )/gm, "const ");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, constants, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
}

// esbuild would rewrite this file's `require`, so it stays outside the build.
const ALLOW_REQUIRE = "dist/core/allow-require.js";
copyFileSync("scripts/allow-require.js", ALLOW_REQUIRE);
for (const entry of Object.values(exports).flatMap((conditions) => conditions.default ?? [])) {
  const path = posix.relative(dirname(entry), ALLOW_REQUIRE);
  writeFileSync(entry, `import "${path}";\n${readFileSync(entry, "utf8")}`);
}
