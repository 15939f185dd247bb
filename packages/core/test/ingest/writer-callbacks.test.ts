import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "@jest/globals";
import { diskTable, failureOf } from "../support/tables.js";
import { faultyTable, FORMATS, idsOf, NEVER } from "./support.js";

const VARVE = new URL("../../../../dist/core/src/index.js", import.meta.url).href;

describe.each([FORMATS[0], FORMATS[2]])("%s", (_, format) => {
  test.each([
    ["flush", (writer) => writer.flush(), [1]],
    ["close", (writer) => writer.close(), [1]],
    ["discard", (writer) => writer.discard("app"), [1]],
    ["writeDurably", (writer) => writer.writeDurably({ id: 2 }), [1, 2]],
    ["write on a full buffer", (writer) => writer.write({ id: 2 }), [1, 2]],
  ])("onCommit can await %s", async (_, call, ids) => {
    const table = await faultyTable(format);
    let [started, ended] = [0, 0];
    const writer = table.writer({
      maxRows: 1,
      async onCommit() {
        const isFirst = started++ === 0;
        await sleep(1);
        await (isFirst ? call(writer) : writer.flush());
        await sleep(1);
        ended++;
      },
    });
    await writer.write({ id: 1 });
    await writer.flush();
    await writer.close();
    expect([await idsOf(table), ended]).toEqual([ids, ids.length]);
  });

  test("a flush in onCommit waits for the rows that were written before it", async () => {
    const table = await faultyTable(format);
    const seen = [];
    const writer = table.writer({
      maxDelayMs: NEVER,
      async onCommit({ version }) {
        if (version > 1) return;
        await writer.write({ id: 2 });
        await writer.flush();
        seen.push(...(await idsOf(table)));
        throw new Error("late");
      },
    });
    await writer.write({ id: 1 });
    expect((await failureOf(writer.flush())).message).toBe("late");
    expect(seen).toEqual([1, 2]);
  });

  test.each(["flush", "close", "discard", "writeDurably"])(
    "onInvalidRow cannot await %s",
    async (method) => {
      const table = await faultyTable(format);
      const writer = table.writer({ onInvalidRow: () => writer[method]("app") });
      await writer.write([{ id: 1 }, { id: "two" }]);
      expect((await failureOf(writer.close())).message).toContain(`${method}() cannot be called`);
      expect(writer.unwrittenRows()).toHaveLength(2);
    },
  );

  test("onInvalidRow can write a corrected row, and start a call that it does not await", async () => {
    const table = await faultyTable(format);
    let durable;
    const writer = table.writer({
      maxRows: 1,
      onInvalidRow({ id }) {
        if (id === "two") return writer.write({ id: 2 });
        durable = writer.writeDurably({ id: 3 });
        return undefined;
      },
    });
    await writer.writeDurably([{ id: 1 }, { id: "two" }, { id: "three" }]);
    await durable;
    expect(await idsOf(table)).toEqual([1, 2, 3]);
  });

  test.each([
    ["makes no further call fails", "", 1],
    ["exits by itself fails", "await warned; process.exit(0);", 1],
    ["hears of it later goes on", "await warned; await writer.close().catch(() => {});", 0],
  ])("after a failed background commit, a program that %s", async (_, ending, status) => {
    const { path } = await diskTable({ schema: "id int", ...format });
    const program = `
      const { Table } = await import(process.argv[1]);
      const warned = new Promise((resolve) => process.once("warning", resolve));
      const writer = (await Table.open(process.argv[2])).writer({ maxDelayMs: 0 });
      await writer.write({ id: "one" });
      ${ending}`;
    const child = spawnSync(process.execPath, ["--input-type=module", "-e", program, VARVE, path]);
    expect(String(child.stderr)).toContain("A buffered writer has stopped");
    expect(child.status).toBe(status);
  });
});
