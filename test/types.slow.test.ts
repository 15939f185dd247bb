/** Compiles the programs in `test/types` against the published declarations. */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "@jest/globals";
import { Table } from "varve";
import { temporaryFolder } from "../packages/core/test/support/tables.js";

const TYPES = [
  "long not null",
  "decimal(12,2) comment 'In euros, with tax'",
  "array<struct<at: timestamp not null, tags: map<string, binary>>>",
  "string not null default 'new'",
  "variant",
];

/** A table of many columns, read and written in each way that the types follow. */
function wideProgram(columns: number): string {
  const schema = Array.from({ length: columns }, (_, i) => `c${i} ${TYPES[i % TYPES.length]}`);
  return `
    import { Table } from "varve";
    const table = await Table.create("t", { schema: ${JSON.stringify(schema.join(",\n  "))} });
    const [row] = await table.scan().toArray();
    row.c${columns - TYPES.length} satisfies bigint;
    await table.append([row]);
    await table.writer().write(row);
    await table.upsert([{ c0: 1, c1: "2" }], { on: ["c0"] });
    for await (const change of table.changes({ fromVersion: 0, columns: ["c0"] })) change.c0 + 1n;`;
}

test("rows are typed from schemas, of 200 columns too, and `varve types` agrees", async () => {
  const project = temporaryFolder();
  mkdirSync(join(project, "node_modules/@types"), { recursive: true });
  symlinkSync(resolve("."), join(project, "node_modules/varve"));
  symlinkSync(resolve("node_modules/@types/node"), join(project, "node_modules/@types/node"));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  cpSync("test/types", project, { recursive: true });
  writeFileSync(join(project, "wide.ts"), wideProgram(200));

  const scalars = ["boolean", "byte", "short", "int", "float", "double", "date", "timestamp_ntz"];
  const columns = [...TYPES, ...scalars, "varchar(3)"].map((type, i) => `c${i} ${type}`);
  await Table.create(join(project, "all-types"), {
    schema: `${columns.join()}, \`a "b"\` array<int not null> comment 'It\\'s */ odd'`,
    properties: { "delta.columnMapping.mode": "name" },
  });
  const cli = [resolve("dist/cli/src/main.js"), "types", "all-types"];
  writeFileSync(join(project, "printed.ts"), execFileSync(process.execPath, cli, { cwd: project }));
  writeFileSync(
    join(project, "agrees.ts"),
    `import type { RowOf } from "varve";
    import { typeOf } from "./expect.js";
    import { allTypesSchema, type AllTypesRow } from "./printed.js";
    typeOf<RowOf<typeof allTypesSchema>>().is<AllTypesRow>();`,
  );

  const tsc = [resolve("node_modules/typescript/bin/tsc"), "--noEmit", "--strict", "--diagnostics"];
  const options = ["--skipLibCheck", "--module", "nodenext", "--lib", "es2023", "--types", "node"];
  const files = readdirSync(project).filter((name) => name.endsWith(".ts"));
  const { stdout, status } = spawnSync(process.execPath, [...tsc, ...options, ...files], {
    cwd: project,
    encoding: "utf8",
  });
  expect(stdout).not.toContain("error");
  expect(status).toBe(0);
  // The compiler's count of its work stands in for time, which would vary with the machine.
  expect(Number(/Instantiations:\s+(\d+)/.exec(stdout)[1])).toBeLessThan(400_000);
});
