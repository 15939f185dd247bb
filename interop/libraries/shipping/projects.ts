/** Users' projects, made outside the checkout from the packed tarball. */
import { execFile, spawn } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const MANIFEST = JSON.parse(readFileSync("package.json", "utf8"));

const ENV = {
  ...process.env,
  NODE_PATH: "",
  NEXT_TELEMETRY_DISABLED: "1",
  AWS_EC2_METADATA_DISABLED: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
  npm_config_update_notifier: "false",
};

export async function run(cwd, [command, ...args], env = {}) {
  const options = { cwd, env: { ...ENV, ...env }, maxBuffer: 2 ** 26 };
  return promisify(execFile)(command, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
}

/** Starts a server, and resolves once it has printed its address. */
export async function serve(cwd, args, env) {
  const stdio = ["ignore", "pipe", "inherit"];
  const child = spawn(process.execPath, args, { cwd, env: { ...ENV, ...env }, stdio });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  for (let line; !(line = await lines.next()).done;) {
    const [url] = /http:\/\/127\.0\.0\.1:\S+/.exec(line.value) ?? [];
    if (url) return { child, url, lines };
  }
  throw new Error(`${args[0]} ended before it listened`);
}

/** Packs the built package. `prepare` is left out, because it would rebuild under other tests. */
export async function pack(root) {
  const source = join(root, "package");
  for (const path of ["dist", "NOTICE"]) cpSync(path, join(source, path), { recursive: true });
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...MANIFEST, scripts: {} }));
  const { stdout } = await run(source, ["npm", "pack", "--silent", "--pack-destination", root]);
  return join(root, stdout.trim());
}

export async function newProject(folder, ...installArguments) {
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  await run(folder, ["npm", "install", ...installArguments]);
  for (const name of ["service.js", "main.js", "observed-collector.js"]) {
    cpSync(join("interop/libraries/shipping", name), join(folder, name));
  }
  cpSync("examples/http-collector", folder, { recursive: true });
  cpSync("examples/lambda", folder, { recursive: true });
}

/** Carries out a Dockerfile's steps, with a folder for each stage's WORKDIR. */
export async function buildImage(context, stagePrefix) {
  const stages = [];
  for (const line of readFileSync(join(context, "Dockerfile"), "utf8").split("\n")) {
    const [instruction, ...words] = line.split(" ");
    const stage = stages.at(-1);
    if (instruction === "FROM") {
      stages.push({ name: words[2], folder: `${stagePrefix}-${stages.length}` });
      mkdirSync(stages.at(-1).folder);
    } else if (instruction === "WORKDIR") {
      stage.workdir = words[0];
    } else if (instruction === "RUN") {
      await run(stage.folder, ["sh", "-c", words.join(" ")]);
    } else if (instruction === "COPY" && words[0].startsWith("--from=")) {
      const from = stages.find(({ name }) => `--from=${name}` === words[0]);
      const source = words[1].replace(from.workdir, from.folder);
      await run(stage.folder, ["cp", "-R", source, words[2]]);
    } else if (instruction === "COPY") {
      await run(context, ["cp", ...words.slice(0, -1), join(stage.folder, words.at(-1))]);
    } else if (instruction === "ENTRYPOINT") {
      stage.entrypoint = JSON.parse(words.join(" "));
    }
  }
  return stages.at(-1);
}

export function hasNodeModulesAbove(folder) {
  if (existsSync(join(folder, "node_modules"))) return true;
  return dirname(folder) !== folder && hasNodeModulesAbove(dirname(folder));
}
