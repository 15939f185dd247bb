import { expect, test } from "@jest/globals";
import { Table } from "varve";
import { DeltaFormat } from "../../src/delta/delta-format.js";
import { commitPath } from "../../src/delta/log/log-paths.js";
import { OpenTable } from "../../src/table/open-table.js";
import { checkpointsIn, countingTable, idsOf, logPath, putText } from "./support.js";

/** A catalog that ratifies staged commits, and publishes them only while `publishes` is set. */
async function managedTable() {
  const byPath = await countingTable(1);
  const { folder } = byPath.context.format;
  const ratified = new Map();
  const catalog = { latestVersion: 1, published: 1, publishes: false, losesReply: false };
  const committer = {
    async commit(proposed) {
      const { version, bytes } = proposed;
      const path = `_delta_log/_staged_commits/${version}.${crypto.randomUUID()}.json`;
      await folder.put(path, bytes);
      const file = await folder.head(path);
      if (version === catalog.latestVersion + 1) {
        ratified.set(++catalog.latestVersion, { version, file, proposed });
      }
      if (catalog.losesReply) {
        catalog.losesReply = false;
        throw new Error("socket hang up");
      }
      const winner = ratified.get(version);
      return winner?.proposed === proposed
        ? { kind: "committed", file: winner.file }
        : { kind: "lost", certain: true };
    },
    logTail: async () => ({
      latestVersion: catalog.latestVersion,
      commits: [...ratified.values()].filter(({ version }) => version > catalog.published),
    }),
    async publish(upTo) {
      while (catalog.publishes && catalog.published < upTo) {
        const { version, file } = ratified.get(catalog.published + 1);
        await folder.putIfAbsent(commitPath(version), (await folder.get(file.path)).bytes);
        catalog.published = version;
        await folder.delete([file.path]);
      }
    },
  };
  const open = () => new Table(new OpenTable(new DeltaFormat(folder, committer), {}));
  return { byPath, catalog, open };
}

test("ratified commits are read, raced and counted once before they are published", async () => {
  const { byPath, catalog, open } = await managedTable();
  const [first, second] = [open(), open()];
  await Promise.all([first.append([{ id: 2 }]), second.append([{ id: 3 }])]);
  catalog.losesReply = true;
  expect(await first.delete({ where: "id = 1" })).toMatchObject({ version: 4 });

  expect(await idsOf(second)).toEqual([2, 3]);
  expect(await idsOf(await open().snapshot({ version: 3 }))).toEqual([1, 2, 3]);
  expect((await open().history()).map(({ version }) => version)).toEqual([4, 3, 2, 1, 0]);
  expect(await idsOf(byPath)).toEqual([1]);
});

test("a log file that the catalog has not ratified is ignored", async () => {
  const { byPath, open } = await managedTable();
  await putText(byPath.storage, logPath(2), "not a commit");
  expect(await idsOf(open())).toEqual([1]);
});

test("commits are published before a checkpoint, and open handles go on", async () => {
  const { byPath, catalog, open } = await managedTable();
  const [writer, reader] = [open(), open()];
  await writer.append([{ id: 2 }]);
  expect(await idsOf(reader)).toEqual([1, 2]);
  catalog.publishes = true;
  await writer.checkpoint();
  expect([catalog.published, await checkpointsIn(byPath.storage)]).toEqual([2, [2]]);
  await writer.append([{ id: 3 }]);
  for (const table of [reader, byPath]) expect(await idsOf(table)).toEqual([1, 2, 3]);
});
