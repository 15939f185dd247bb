/**
 * Runs the examples of a page of the manual, in order, in an empty project that has Varve installed.
 * docs/internals/development.md lists the kinds of code block.
 */
import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { temporaryFolder } from "../../packages/core/test/support/tables.js";

const run = promisify(execFile);

export const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync("docs", { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const FENCE = /^```(.*)\n([^]*?)^```$/gm;

export const textOf = (page) => readFileSync(page, "utf8");

const blocksOf = (page) =>
  [...textOf(page).matchAll(FENCE)].map(([, info, code]) => ({ info, code }));

/** The pages that have a block whose opening fence says exactly this. */
export const pagesWith = (info) =>
  PAGES.filter((page) => blocksOf(page).some((block) => block.info === info));

function newProject(...programFolders) {
  const cwd = temporaryFolder();
  const bin = join(cwd, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(resolve("."), join(cwd, "node_modules/varve"));
  symlinkSync(resolve("node_modules/apache-arrow"), join(cwd, "node_modules/apache-arrow"));
  const main = resolve("dist/cli/src/main.js");
  writeFileSync(join(bin, "varve"), `#!/bin/sh\nexec "${process.execPath}" "${main}" "$@"\n`, {
    mode: 0o755,
  });
  return { cwd, env: { PATH: [bin, ...programFolders, process.env.PATH].join(delimiter) } };
}

/** Runs a page's `ts` blocks as one program. */
export function runTypeScript(page) {
  const project = newProject();
  const source = blocksOf(page).flatMap(({ info, code }) => (info === "ts" ? [code] : []));
  const { code } = transformSync(source.join("\n"), { loader: "ts", format: "esm" });
  writeFileSync(join(project.cwd, "page.mjs"), code);
  return run(process.execPath, ["page.mjs"], project);
}

/** Sizes depend on the codec that is installed, so they are not compared. */
const withoutSizes = (output) => output.replaceAll(/\([\d.]+ [KM]?B\)/g, "(SIZE)");

/**
 * Runs a page's `sh` blocks as one script, and rejects if a command fails. It gives the output that
 * the page shows, beside what those blocks printed. With `python`, the path of an interpreter, it
 * runs the `sh needs-python` blocks too.
 */
export async function runShell(page, { python } = {}) {
  const project = python ? newProject(dirname(python)) : newProject();
  const outputs = temporaryFolder();
  const blocks = blocksOf(page);
  const steps = [];
  for (const [index, { info, code }] of blocks.entries()) {
    const file = / file=(\S+)$/.exec(info)?.[1];
    if (file) writeFileSync(join(project.cwd, file), code);
    if (info !== "sh" && !(python && info === "sh needs-python")) continue;
    const next = blocks[index + 1];
    const shown = next?.info === "text output" ? next.code : undefined;
    steps.push({ code, shown, output: join(outputs, String(index)) });
  }

  const script = steps.map(({ code, output }) => `{\n${code}} > "${output}" 2>&1`).join("\n");
  await run("bash", ["-c", `set -eo pipefail\n${script}`], project).catch((cause) => {
    const { code, output } = steps[readdirSync(outputs).length - 1];
    throw new Error(`This block failed:\n${code}\n${textOf(output)}`, { cause });
  });

  const compared = steps.filter(({ shown }) => shown !== undefined);
  return {
    shown: compared.map(({ shown }) => withoutSizes(shown)),
    printed: compared.map(({ output }) => withoutSizes(textOf(output))),
  };
}
