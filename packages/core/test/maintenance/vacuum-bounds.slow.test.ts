/** What vacuum must leave alone, although no commit names it in the way that the listing does. */
import { cpSync, existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "@jest/globals";
import { Table } from "varve";
import { diskTable, failureOf, memoryTable, temporaryFolder } from "../support/tables.js";
import { addAction, ALL, backdate, commitActions, DAY, filesOnDisk, FORMATS } from "./support.js";
import { idsOf, NOW, pass, pathsOf, plant, putFile, removeAction } from "./support.js";
import { replacedTable, rows, SCHEMA, WRITERS_NAME } from "./support.js";

const TEMPORARY = ".00000000-0000-4000-8000-000000000000.varve-tmp";

async function tableWithOneFile(options = {}) {
  const table = await diskTable({ schema: SCHEMA, ...options });
  await table.append(rows(1));
  const [file] = await table.files();
  return { table, file, stored: join(table.path, file.path) };
}

async function vacuumLater(table) {
  backdate(table.path, 40 * DAY);
  return (await table.reopen()).vacuum(NOW);
}

describe.each(FORMATS)("%s", (_, format) => {
  test("only stray table files and stale temporary files go", async () => {
    const { table } = await tableWithOneFile(format);
    const stays = [
      "README.md",
      "export.csv",
      `_backup/${WRITERS_NAME}`,
      `.git/${WRITERS_NAME}`,
      `_x=1/${WRITERS_NAME}`,
      "a/_b.parquet",
      `data/p=1/${WRITERS_NAME}`,
      `_varve/${WRITERS_NAME}`,
    ];
    const folder = format.format ? "data" : "p=1";
    const goes = [
      `${folder}/${WRITERS_NAME}`,
      `${folder}/.${WRITERS_NAME}.crc`,
      TEMPORARY,
      `_varve/${TEMPORARY}`,
    ];
    for (const path of [...stays, ...goes]) plant(join(table.path, path));
    backdate(table.path, 40 * DAY);
    plant(join(table.path, "data", TEMPORARY));
    expect((await (await table.reopen()).vacuum()).filesDeleted).toBe(goes.length);
    const left = filesOnDisk(table.path);
    expect(left).toEqual(expect.arrayContaining([...stays, `data/${TEMPORARY}`]));
    expect(left.filter((path) => goes.includes(path))).toEqual([]);
  });

  test("tables nested inside it are left alone", async () => {
    const { table } = await tableWithOneFile(format);
    const inner = [
      ["a/delta", "delta"],
      ["data/iceberg", "iceberg"],
    ];
    for (const [path, name] of inner) {
      await Table.create(join(table.path, path), { rows: rows(7), format: name });
    }
    await (await Table.open(join(table.path, "a/delta"))).publish();
    expect(await vacuumLater(table)).toMatchObject({
      filesDeleted: 0,
      otherTables: ["a/delta/", "data/iceberg/"],
    });
    for (const [path] of inner)
      expect(
        await Table.open(join(table.path, path)).then((each) => each.scan().toArray()),
      ).toHaveLength(1);
  });

  test("a link is not followed out of the table", async () => {
    const { table } = await tableWithOneFile(format);
    const outside = temporaryFolder();
    plant(join(outside, "theirs.parquet"));
    backdate(outside, 40 * DAY);
    symlinkSync(outside, join(table.path, "linked"));
    symlinkSync(join(outside, "theirs.parquet"), join(table.path, "link.parquet"));
    expect((await vacuumLater(table)).filesDeleted).toBe(0);
    expect(filesOnDisk(outside)).toEqual(["theirs.parquet"]);
  });

  test("the target of a live file that is a link stays", async () => {
    const { table, stored } = await tableWithOneFile(format);
    const target = join(table.path, "moved.parquet");
    renameSync(stored, target);
    symlinkSync(target, stored);
    expect((await vacuumLater(table)).filesDeleted).toBe(0);
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a table that is opened through a link keeps its files", async () => {
    const { table } = await tableWithOneFile(format);
    const link = join(temporaryFolder(), "link");
    symlinkSync(table.path, link);
    backdate(table.path, 40 * DAY);
    expect((await (await Table.open(link)).vacuum(NOW)).filesDeleted).toBe(0);
    expect(await idsOf(await table.reopen())).toEqual([1]);
  });

  test("a clock that runs ahead does not make a file in flight old", async () => {
    const { table } = await tableWithOneFile(format);
    await table.stage(rows(2));
    pass(30 * DAY);
    expect(await table.vacuum(NOW)).toMatchObject({ filesDeleted: 0, recentOrphans: 1 });
  });
});

describe("Delta", () => {
  test.each([
    ["a file URL", (stored) => pathToFileURL(stored).href],
    ["Hadoop's file URL", (stored) => `file:${stored}`],
    ["an absolute path", (stored) => stored],
    ["a dotted path", (_, name) => `./x/../${name}`],
    ["needless escapes", (_, name) => name.replaceAll("-", "%2D")],
    ["a mount that only another engine has", (_, name) => `dbfs:/mnt/lake/${name}`],
    ["another case", (_, name) => name.toUpperCase()],
  ])("a live file that is recorded by %s stays", async (_, spell) => {
    const { table, file, stored } = await tableWithOneFile();
    commitActions(table, 2, removeAction(file.path));
    commitActions(table, 3, addAction(spell(stored, file.path), file.size));
    await vacuumLater(table);
    expect(existsSync(stored)).toBe(true);
  });

  test("a tombstone cannot reach out of the table, or into its log", async () => {
    const { table } = await tableWithOneFile();
    const outside = join(table.path, "../outside.parquet");
    plant(outside);
    await table.createTag("a");
    const paths = [
      "../outside.parquet",
      pathToFileURL(outside).href,
      "_delta_log/00000000000000000001.json",
      "_varve/tags/a.json",
    ];
    commitActions(table, 2, ...paths.map(removeAction));
    expect((await (await table.reopen()).vacuum(NOW)).filesDeleted).toBe(0);
    expect(existsSync(outside)).toBe(true);
  });

  test("an unknown writer feature is refused by name", async () => {
    const table = await replacedTable({});
    const protocol = { minReaderVersion: 1, minWriterVersion: 7, writerFeatures: ["sideFiles"] };
    await commitActions(table, 4, { protocol });
    const before = await pathsOf(table);
    const error = await failureOf(table.vacuum(ALL));
    expect([error.code, error.details.feature]).toEqual(["UNSUPPORTED_FEATURE", "sideFiles"]);
    expect(await pathsOf(table)).toEqual(before);
  });

  test("a damaged commit or tag stops vacuum before it deletes anything", async () => {
    for (const path of ["_delta_log/00000000000000000002.json", "_varve/tags/a.json"]) {
      const table = await replacedTable({});
      await putFile(table, path, "{");
      const before = await pathsOf(table);
      expect((await failureOf(table.vacuum(ALL))).code).toMatch(/^CORRUPT/);
      expect(await pathsOf(table)).toEqual(before);
    }
  });

  test("an Iceberg table in the same folder keeps its files", async () => {
    const other = await diskTable({ schema: SCHEMA, rows: rows(7), format: "iceberg" });
    const { table } = await tableWithOneFile();
    cpSync(other.path, table.path, { recursive: true });
    expect(await vacuumLater(table)).toMatchObject({ filesDeleted: 0, otherTables: ["metadata/"] });
  });
});

describe("Iceberg", () => {
  test.each(["år", "1st", "_p"])("an orphan goes from a partition of %s", async (name) => {
    const schema = `id int, \`${name}\` int`;
    const table = await memoryTable({ format: "iceberg", schema, partitionBy: [name] });
    await table.stage([{ id: 1, [name]: 2 }]);
    pass(6 * DAY);
    expect((await table.vacuum()).filesDeleted).toBe(1);
    expect(await pathsOf(table, /parquet$/)).toEqual([]);
  });

  test("gc.enabled=false is refused", async () => {
    const table = await replacedTable({ format: "iceberg", properties: { "gc.enabled": "false" } });
    expect((await failureOf(table.vacuum(NOW))).message).toContain("gc.enabled=false");
    expect(await table.history()).toHaveLength(3);
  });

  test("a copy is refused, and neither it nor the original loses a file", async () => {
    const { table } = await tableWithOneFile({ format: "iceberg" });
    await table.overwrite(rows(2));
    const copy = join(temporaryFolder(), "copy");
    cpSync(table.path, copy, { recursive: true });
    const before = filesOnDisk(copy);
    const relocated = await Table.open(copy, { relocate: true });
    expect((await failureOf(relocated.vacuum(ALL))).code).toBe("READ_ONLY");
    expect([filesOnDisk(copy), filesOnDisk(table.path)]).toEqual([before, before]);
  });

  test("another table's metadata in the folder protects the files that it may name", async () => {
    const other = await diskTable({ schema: SCHEMA, rows: rows(7), format: "iceberg" });
    const { table } = await tableWithOneFile({ format: "iceberg" });
    const foreign = "metadata/00000-other.metadata.json";
    cpSync(join(other.path, "metadata/v1.metadata.json"), join(table.path, foreign));
    cpSync(join(other.path, "data"), join(table.path, "data"), { recursive: true });
    expect(await vacuumLater(table)).toMatchObject({ filesDeleted: 0, otherTables: [foreign] });
  });
});
