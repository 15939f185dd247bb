import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "@jest/globals";

/** Runs a script that must end by itself. */
async function run(body, setUp = "") {
  const script = `
    ${setUp}
    const { configure, Table } = await import("varve");
    const create = (name, properties) => Table.create("memory:/" + name, { schema: "text string", properties });
    const text = (i) => String(i).repeat(40);
    const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: text(i) }));
    const count = async (table) => (await table.scan().toArray()).filter((row, i) => row.text === text(i)).length;
    ${body}`;
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "-e", script],
    { timeout: 25_000 },
  );
  return stdout.trim();
}

test("bulk work gives the event loop turns, and lets the process end", async () => {
  const output = await run(`
    configure({ workers: 0 });
    const table = await create("t");
    await table.append(rows(50_000));
    let turns = 0;
    const turn = () => (turns++, setImmediate(turn).unref());
    setImmediate(turn);
    console.log(await count(table), turns >= 2);`);
  expect(output).toBe("50000 true");
});

test("Snappy and Zstandard work where no addon loads", async () => {
  const output = await run(
    `for (const codec of ["snappy", "zstd"]) {
      const table = await create(codec, { "delta.parquet.compression.codec": codec });
      await table.append(rows(2000));
      const [{ size }] = await table.files();
      console.log(await count(table), size < 100_000);
    }
    console.log(refused >= 2);`,
    `let refused = 0;
    process.dlopen = () => { refused++; throw new Error("There is no binary for this platform."); };`,
  );
  expect(output).toBe("2000 true\n2000 true\ntrue");
});

test("pages are decoded where WebAssembly cannot run", async () => {
  const output = await run(
    `const table = await create("t");
    await table.append(rows(2000));
    console.log(await count(table));`,
    `process.dlopen = () => { throw new Error("There is no binary for this platform."); };
    WebAssembly.Instance = function () { throw new RangeError("Out of memory"); };`,
  );
  expect(output).toBe("2000");
});
