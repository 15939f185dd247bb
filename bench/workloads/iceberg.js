/** Iceberg V2 tables beside PyIceberg. Their paths are absolute, so each run builds its own. */
import { scatteredUpdates } from "../data/events.js";
import { EVENT_ROWS } from "./sizes.js";

const format = "iceberg";

/** Only the peer has to be told a table's format. */
const formatFor = (side) => (side === "peer" ? { format } : {});

export const icebergWorkloads = [
  {
    name: "iceberg-append",
    title: "Iceberg: append the events table from Arrow",
    target: 0.75,
    async prepare(workspace, side) {
      const table = workspace.scratch();
      const input = await workspace.input(side, { rows: workspace.scaled(EVENT_ROWS) });
      return { tasks: [{ task: "appendArrow", table, input, format }], wrote: { table, format } };
    },
  },
  {
    name: "iceberg-upsert",
    title: "Iceberg: upsert 10,000 scattered keys into 1 million rows",
    async prepare(workspace, side) {
      const rows = workspace.scaled(1_000_000);
      const table = await workspace.build(side, workspace.scratch(), { rows, format });
      const input = await workspace.input(side, scatteredUpdates(rows, workspace.scaled(10_000)));
      const task = { task: "upsert", table, input, ...formatFor(side) };
      return { tasks: [task], wrote: { table, format } };
    },
  },
  {
    name: "iceberg-scan",
    title: "Iceberg: scan everything, with 1% of the rows deleted",
    // PyIceberg writes no delete files, so both read what Varve wrote.
    async prepare(workspace, side) {
      const shape = { rows: workspace.scaled(EVENT_ROWS), format };
      const table = await workspace.build("varve", workspace.scratch(), shape);
      await workspace.run("varve", "deleteRows", { table, where: "id % 100 = 0" });
      return { tasks: [{ task: "scan", table, ...formatFor(side) }] };
    },
  },
].map((workload) => ({ group: "iceberg", peerName: "PyIceberg", target: 1, ...workload }));
