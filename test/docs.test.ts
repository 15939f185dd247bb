/** Runs each page's examples, in order, in an empty project that has Varve installed. */
import { execFile } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "@jest/globals";
import { transformSync } from "esbuild";
import { temporaryFolder } from "../packages/core/test/support/tables.js";

const run = promisify(execFile);
const PAGES = [
  "README.md",
  ...readdirSync("docs", { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

const textOf = (page) => readFileSync(page, "utf8");

/** A fence with more after its language, such as `ts no-run`, is left out. */
function blocksOf(page, language) {
  const fences = textOf(page).matchAll(/^```(.*)\n([^]*?)^```$/gm);
  return [...fences].filter(([, info]) => info === language).map(([, , code]) => code);
}

function newProject() {
  const cwd = temporaryFolder();
  const bin = join(cwd, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(resolve("."), join(cwd, "node_modules/varve"));
  symlinkSync(resolve("node_modules/apache-arrow"), join(cwd, "node_modules/apache-arrow"));
  const main = resolve("dist/cli/src/main.js");
  writeFileSync(join(bin, "varve"), `#!/bin/sh\nexec "${process.execPath}" "${main}" "$@"\n`, {
    mode: 0o755,
  });
  return { cwd, env: { PATH: bin + delimiter + process.env.PATH } };
}

describe("the examples run", () => {
  test.each(PAGES.filter((page) => blocksOf(page, "ts").length > 0))(
    "TypeScript in %s",
    async (page) => {
      const project = newProject();
      const { code } = transformSync(blocksOf(page, "ts").join("\n"), {
        loader: "ts",
        format: "esm",
      });
      writeFileSync(join(project.cwd, "page.mjs"), code);
      await expect(run(process.execPath, ["page.mjs"], project)).resolves.toMatchObject({
        stderr: "",
      });
    },
  );

  test.each(PAGES.filter((page) => blocksOf(page, "sh").length > 0))(
    "shell in %s",
    async (page) => {
      const script = `set -eo pipefail\n${blocksOf(page, "sh").join("\n")}`;
      await expect(run("bash", ["-c", script], newProject())).resolves.toBeDefined();
    },
  );
});

test("every link leads somewhere, and the contents list every page", () => {
  const broken = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:|#)([^)#\s]+)(?:#[^)]*)?\)/g)]
      .filter(([, target]) => !existsSync(join(dirname(page), target)))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
  const contents = textOf("docs/README.md");
  const topics = PAGES.filter((page) => !page.endsWith("README.md"));
  expect(topics.filter((page) => !contents.includes(`(${relative("docs", page)})`))).toEqual([]);
});
