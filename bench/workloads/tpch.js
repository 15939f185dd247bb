/** TPC-H on local files and on MinIO. The workloads give figures, as those in limits.js do. */
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { installTpch } from "../../interop/support/install/peers.js";
import { startMinio } from "../../interop/support/minio.js";

const GENERATOR = fileURLToPath(new URL("../data/tpch.py", import.meta.url));
const [MOST_LOCAL_TIME, MOST_REMOTE_CPU] = [1.5, 3];

async function localTables(workspace, format) {
  const scale = workspace.scaled(1000) / 1000;
  const input = await workspace.once(["tpch", scale], async (folder) =>
    promisify(execFile)(await installTpch(), [GENERATOR, folder, String(scale)]),
  );
  const localRoot = workspace.scratch();
  await workspace.run("varve", "loadTpch", { input, root: localRoot, format });
  return { input, localRoot };
}

async function measure(workspace, parameters) {
  const { facts } = await workspace.measure("varve", [{ task: "timeTpch", ...parameters }]);
  const total = (side, unit) => facts.queries.reduce((sum, query) => sum + query[side][unit], 0);
  return { ...facts, total, ratio: (unit) => total("ours", unit) / total("bare", unit) };
}

async function onDisk(workspace, formatName) {
  const local = await localTables(workspace, formatName.toLowerCase());
  const { total, ratio } = await measure(workspace, { ...local, root: local.localRoot });
  const label = `${formatName}, TPC-H`;
  return [
    { label: `${label}: DuckDB on the bare files`, value: total("bare", "ms"), unit: "ms" },
    { label: `${label}: Varve`, value: ratio("ms"), unit: "×", atMost: MOST_LOCAL_TIME },
    { label: `${label}: Varve's processor time`, value: ratio("cpuMs"), unit: "×" },
  ];
}

async function onMinio(workspace, formatName) {
  const format = formatName.toLowerCase();
  const local = await localTables(workspace, format);
  const { url, storage, stop } = await startMinio();
  try {
    const remote = { root: url("tpch"), storage };
    await workspace.run("varve", "loadTpch", { input: local.input, format, ...remote });
    const { ratio, firstRows } = await measure(workspace, { ...local, ...remote });
    const label = `${formatName} on MinIO`;
    return [
      {
        label: `${label}, TPC-H: processor time`,
        value: ratio("cpuMs"),
        unit: "×",
        atMost: MOST_REMOTE_CPU,
      },
      { label: `${label}, TPC-H: time`, value: ratio("ms"), unit: "×" },
      { label: `${label}: \`LIMIT 10\` of lineitem`, value: firstRows.ms, unit: "ms" },
    ];
  } finally {
    await stop();
  }
}

export const tpchWorkloads = ["Delta", "Iceberg"].flatMap((formatName) => [
  {
    group: "sql",
    name: `tpch-${formatName.toLowerCase()}`,
    title: `TPC-H on ${formatName}, beside DuckDB`,
    measure: (workspace) => onDisk(workspace, formatName),
  },
  {
    group: "sql",
    name: `tpch-${formatName.toLowerCase()}-minio`,
    title: `TPC-H on ${formatName} in MinIO, beside DuckDB on local files`,
    measure: (workspace) => onMinio(workspace, formatName),
  },
]);
