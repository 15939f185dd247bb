/**
 * Delta tables on local disk, beside delta-rs. `target` is the most that the ratio may be,
 * `repeatTarget` the same for later reads in one process, and `sizeTarget` for the files written.
 */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { MAX_AMOUNT, scatteredUpdates } from "../data/events.js";
import { selectiveFilter } from "../data/made-up-log.js";
import { EVENT_ROWS, Z_ORDER_BY } from "./sizes.js";

const ROWS_PER_APPEND = 100;
const REPEATS = 3;
const SIZE_TARGET = 1.15;
const TARGET_SIZE = 128 * 2 ** 20;

const writing = (task, table, parameters) => ({
  tasks: [{ task, table, ...parameters }],
  wrote: { table },
});

export async function smallAppends(workspace, side, { writers, appends, place }) {
  const { table, storage } = place ?? { table: workspace.scratch() };
  await workspace.build(side, table, { rows: 1, commits: 0, storage });
  const each = { appends: workspace.scaled(appends), size: ROWS_PER_APPEND };
  const rowsEach = each.appends * each.size;
  const input = await workspace.input(side, { rows: writers * rowsEach });
  const task = { task: "smallAppends", table, storage, input, ...each };
  const tasks = Array.from({ length: writers }, (_, i) => ({ ...task, first: i * rowsEach }));
  return { tasks, wrote: { table } };
}

export async function checkpointedTable(workspace) {
  const files = workspace.scaled(100_000, 100);
  const table = await workspace.once(["files", files], async (table) => {
    await workspace.run("varve", "logOfFiles", { table, files });
    await workspace.run("peer", "checkpoint", { table });
  });
  return { table, where: selectiveFilter(files) };
}

export function longLog(workspace, length = 10_000) {
  const commits = workspace.scaled(length);
  return workspace.once(["commits", commits], (table) =>
    workspace.run("varve", "logOfCommits", { table, commits }),
  );
}

async function append(workspace, side, task, rows, data) {
  const input = await workspace.input(side, { rows: workspace.scaled(rows), data });
  return writing(task, workspace.scratch(), { input });
}

async function scan(workspace, writer, options) {
  const table = await workspace.events(writer, { rows: workspace.scaled(EVENT_ROWS) });
  return { tasks: [{ task: "scan", table, ...options }] };
}

async function upsert(workspace, side, properties) {
  const rows = workspace.scaled(EVENT_ROWS);
  const table = workspace.copy(await workspace.events(side, { rows, properties }));
  const input = await workspace.input(side, scatteredUpdates(rows, workspace.scaled(50_000)));
  return writing("upsert", table, { input });
}

async function optimize(workspace, side, zOrderBy) {
  const shape = { rows: workspace.scaled(EVENT_ROWS), commits: workspace.scaled(200, 2) };
  const table = workspace.copy(await workspace.events(side, shape));
  return writing("optimize", table, { zOrderBy, targetSize: TARGET_SIZE });
}

/** Half of the changes are inserts, and half are the two images of updates. */
async function readChanges(workspace, side) {
  const rows = workspace.scaled(500_000);
  const table = await workspace.once([side, "changes", rows], async (table) => {
    const properties = { "delta.enableChangeDataFeed": "true" };
    await workspace.build(side, table, { rows, commits: 10, properties });
    const input = await workspace.input(side, scatteredUpdates(rows, Math.floor(rows / 2)));
    await workspace.run(side, "upsert", { table, input });
  });
  return { tasks: [{ task: "readChanges", table, fromVersion: 1 }] };
}

async function command(workspace, side, verb) {
  const rows = workspace.scaled(EVENT_ROWS);
  const range = verb === "append" ? { rows } : scatteredUpdates(rows, workspace.scaled(50_000));
  const folder = await workspace.once(["parquet", range], async (path) => {
    mkdirSync(path);
    const input = await workspace.input("peer", range);
    await workspace.run("peer", "writeParquet", { input, path: join(path, "input.parquet") });
  });
  const table =
    verb === "append"
      ? workspace.scratch()
      : workspace.copy(await workspace.events(side, { rows }));
  return writing("command", table, { verb, file: join(folder, "input.parquet") });
}

/** An append and a scan of another table, so that no gain is particular to the events. */
function otherTable(data, rows, title) {
  return [
    {
      name: `append-${data}`,
      title: `Append ${title} from Arrow`,
      target: 0.75,
      sizeTarget: SIZE_TARGET,
      prepare: (workspace, side) => append(workspace, side, "appendArrow", rows, data),
    },
    {
      name: `scan-${data}`,
      repeats: REPEATS,
      title: `Scan ${title} to Arrow`,
      target: 1.25,
      repeatTarget: 1,
      async prepare(workspace, side) {
        const table = await workspace.events(side, { rows: workspace.scaled(rows), data });
        return { tasks: [{ task: "scan", table }] };
      },
    },
  ];
}

export const deltaWorkloads = [
  {
    name: "small-appends",
    title: "1,000 appends of 100 rows, one writer",
    // delta-rs takes minutes over this and the next.
    maxRuns: 1,
    target: 0.5,
    prepare: (workspace, side) => smallAppends(workspace, side, { writers: 1, appends: 1000 }),
  },
  {
    name: "racing-appends",
    title: "10 writer processes × 30 appends",
    maxRuns: 1,
    target: 0.5,
    prepare: (workspace, side) => smallAppends(workspace, side, { writers: 10, appends: 30 }),
  },
  {
    name: "open-checkpoint",
    repeats: REPEATS,
    title: "Open 100,000 files from a checkpoint, and plan a scan",
    target: 1.2,
    repeatTarget: 0.7,
    prepare: async (workspace) => ({
      tasks: [{ task: "planFiles", ...(await checkpointedTable(workspace)) }],
    }),
  },
  {
    name: "open-log",
    title: "Open 10,000 commits with no checkpoint",
    target: 1,
    prepare: async (workspace) => ({
      tasks: [{ task: "planFiles", table: await longLog(workspace) }],
    }),
  },
  {
    name: "append-arrow",
    title: "Append the events table from Arrow",
    target: 0.75,
    sizeTarget: SIZE_TARGET,
    prepare: (workspace, side) => append(workspace, side, "appendArrow", EVENT_ROWS),
  },
  {
    name: "append-rows",
    title: "Append 1 million row objects",
    target: 0.75,
    prepare: (workspace, side) => append(workspace, side, "appendRows", 1_000_000),
  },
  {
    name: "scan",
    repeats: REPEATS,
    title: "Scan everything to Arrow",
    target: 1.25,
    repeatTarget: 1,
    prepare: (workspace, side) => scan(workspace, side),
  },
  {
    name: "scan-their-files",
    repeats: REPEATS,
    title: "Scan everything, from files that delta-rs wrote",
    target: 1.5,
    repeatTarget: 1.2,
    prepare: (workspace) => scan(workspace, "peer"),
  },
  {
    name: "scan-filtered",
    repeats: REPEATS,
    title: "Scan two columns with a 1% filter",
    target: 1.8,
    repeatTarget: 1.2,
    prepare: (workspace, side) =>
      scan(workspace, side, { columns: ["id", "amount"], where: `amount < ${MAX_AMOUNT / 100}` }),
  },
  {
    name: "upsert-vectors",
    title: "Upsert 50,000 scattered keys, with deletion vectors",
    target: 0.25,
    // delta-rs writes no deletion vectors, so it rewrites files here too.
    prepare: (workspace, side) =>
      upsert(
        workspace,
        side,
        side === "varve" ? { "delta.enableDeletionVectors": "true" } : undefined,
      ),
  },
  {
    name: "upsert-rewrite",
    title: "Upsert 50,000 scattered keys, rewriting files",
    target: 0.8,
    prepare: (workspace, side) => upsert(workspace, side),
  },
  {
    name: "compact",
    title: "Compact 200 files",
    target: 0.5,
    prepare: (workspace, side) => optimize(workspace, side),
  },
  {
    name: "z-order",
    title: "Z-order on two columns",
    target: 0.7,
    prepare: (workspace, side) => optimize(workspace, side, Z_ORDER_BY),
  },
  {
    name: "changes",
    repeats: REPEATS,
    title: "Read 1 million changes",
    target: 1.8,
    repeatTarget: 1.2,
    prepare: readChanges,
  },
  ...otherTable("lineitem", 6_000_000, "6 million rows of TPC-H's lineitem"),
  ...otherTable("nested", 2_000_000, "2 million nested events"),
  {
    name: "cli-append",
    title: "A whole process: append the events table from a Parquet file",
    target: 0.9,
    prepare: (workspace, side) => command(workspace, side, "append"),
  },
  {
    name: "cli-merge",
    title: "A whole process: merge 50,000 scattered keys from a Parquet file",
    target: 0.9,
    prepare: (workspace, side) => command(workspace, side, "merge"),
  },
].map((workload) => ({ group: "delta", peerName: "delta-rs", ...workload }));
