/** Appends and opens on Azurite. Its speed is not Azure's, but the requests are the same. */
import { countedAzurite } from "../harness/counted-azurite.js";
import { checkpointedTable, longLog, smallAppends } from "./delta.js";
import { EVENT_ROWS } from "./sizes.js";

async function writing(side, tasksAt) {
  const { newUrl, storage, requests } = await countedAzurite();
  const table = newUrl();
  const tasks = await tasksAt({ table, storage: storage[side] });
  return { tasks, wrote: { table, storage: storage.peer }, requests };
}

async function opening(side, { table, where }) {
  const { withLogOf, storage, requests } = await countedAzurite();
  const task = { task: "planFiles", table: await withLogOf(table), where, storage: storage[side] };
  return { tasks: [task], requests };
}

const appending = (writers, appends) => (workspace, side) =>
  writing(side, async (place) => {
    return (await smallAppends(workspace, side, { writers, appends, place })).tasks;
  });

export const azureWorkloads = [
  {
    name: "azure-small-appends",
    title: "200 appends of 100 rows, one writer",
    prepare: appending(1, 200),
  },
  {
    name: "azure-racing-appends",
    title: "10 writer processes × 10 appends",
    prepare: appending(10, 10),
  },
  {
    name: "azure-append-arrow",
    title: "Append the events table from Arrow",
    prepare: (workspace, side) =>
      writing(side, async (place) => {
        const input = await workspace.input(side, { rows: workspace.scaled(EVENT_ROWS) });
        return [{ task: "appendArrow", ...place, input }];
      }),
  },
  {
    name: "azure-open-checkpoint",
    title: "Open 100,000 files from a checkpoint, and plan a scan",
    prepare: async (workspace, side) => opening(side, await checkpointedTable(workspace)),
  },
  {
    name: "azure-open-log",
    title: "Open 1,000 commits with no checkpoint",
    prepare: async (workspace, side) => opening(side, { table: await longLog(workspace, 1000) }),
  },
].map((workload) => ({ group: "azure", peerName: "delta-rs", maxRuns: 1, ...workload }));
