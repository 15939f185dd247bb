import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { temporaryFolder } from "../packages/core/test/support/tables.js";

const project = temporaryFolder();
const installed = join(project, "node_modules/varve");
const node = (args, cwd = project) =>
  execFileSync(process.execPath, args, { cwd, encoding: "utf8" }).trim();

/** Unpacks the tarball beside its declared dependencies and nothing else, the optional one left out. */
beforeAll(() => {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  // npm runs `prepare` for every pack, which would rebuild under the other tests.
  const source = temporaryFolder();
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  execFileSync("cp", ["-R", "dist", "NOTICE", source]);
  const tarball = execFileSync("npm", ["pack", "--silent"], {
    cwd: source,
    encoding: "utf8",
  }).trim();
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", join(source, tarball), "-C", installed, "--strip-components=1"]);
  for (const name of [...Object.keys(manifest.dependencies), "@types/node"]) {
    mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
    symlinkSync(resolve("node_modules", name), join(project, "node_modules", name));
  }
});

test("the package works through import, require and its bin", () => {
  const write = `const table = await Table.create("t", { rows: [{ id: 1 }] }); console.log(await table.scan().count())`;
  expect(node(["--input-type=module", "-e", `import { Table } from "varve"; ${write}`])).toBe("1");
  expect(
    node(["-e", `require("varve").Table.open("t").then((table) => console.log(table.format))`]),
  ).toBe("delta");
  const { bin } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  expect(node([join(installed, bin.varve), "scan", "t", "--format", "jsonl"])).toBe('{"id":1}');
});

test("its declarations check a user's program", () => {
  const program = `
    import { expr, Table, type WriteResult } from "varve";
    import * as sql from "varve/sql";
    interface Order { id: bigint; status: string }
    const orders = await Table.create<Order>("t", { schema: "id long, status string" });
    const result: WriteResult = await orders.update({ set: { status: "late" }, where: expr\`id = \${1n}\` });
    for await (const order of orders.scan()) console.log(order.id + 1n, result.version, sql);
    // @ts-expect-error: a row's value has the wrong type
    await orders.append([{ id: 1n, status: 5 }]);
    // @ts-expect-error: a delete needs a condition
    await orders.delete({});`;
  writeFileSync(join(project, "user.mts"), program);
  const options = ["--noEmit", "--strict", "--module", "nodenext", "--types", "node"];
  expect(node([resolve("node_modules/typescript/bin/tsc"), ...options, "user.mts"])).toBe("");
});

test("api-report.txt is current, so that every change to the API shows in review", () => {
  expect(node(["scripts/api-report.js"], ".")).toBe(readFileSync("api-report.txt", "utf8").trim());
});

test("the package asks for just what its workspaces depend on", () => {
  const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const workspaces = readdirSync("packages").map((name) => manifestOf(join("packages", name)));
  for (const kind of ["dependencies", "optionalDependencies"]) {
    const lines = (manifest) => Object.entries(manifest[kind] ?? {}).map((pair) => pair.join("@"));
    const wanted = workspaces.flatMap(lines).filter((line) => !line.startsWith("@varve/"));
    expect(new Set(lines(manifestOf(".")))).toEqual(new Set(wanted));
  }
});
