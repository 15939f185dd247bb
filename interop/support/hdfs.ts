import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { openFolder } from "#storage";
import { compileJava } from "./compile-java.js";
import { installHdfs } from "./install/peers.js";
import { QUICK_JVM } from "./jvm.js";
import { freePorts, spawnTethered } from "./server-process.js";

/** A real name node and data node, in one JVM. */
export async function startHdfs() {
  const folder = await mkdtemp(join(tmpdir(), "varve-hdfs-"));
  const sources = new URL("java/hdfs", import.meta.url);
  const classPath = await compileJava(sources, [await installHdfs()], folder);
  // The jars lack the web pages, and the servers do not start unless their folders exist.
  for (const name of ["hdfs", "datanode", "static"]) {
    await mkdir(join(folder, "webapps", name), { recursive: true });
  }
  const [rpc, web, data, dataWeb, dataRpc] = (await freePorts(5)).map(
    (port) => `127.0.0.1:${port}`,
  );
  const settings = {
    "fs.defaultFS": `hdfs://${rpc}`,
    "hadoop.tmp.dir": folder,
    "dfs.namenode.http-address": web,
    "dfs.datanode.hostname": "127.0.0.1",
    "dfs.datanode.address": data,
    "dfs.datanode.http.address": dataWeb,
    "dfs.datanode.ipc.address": dataRpc,
    "dfs.replication": 1,
    "dfs.ls.limit": 20,
  };
  const server = spawnTethered("HDFS", [
    ...[
      "java",
      ...QUICK_JVM,
      "-Xmx1g",
      "--add-opens=java.base/java.lang=ALL-UNNAMED",
      "-cp",
      classPath,
      "Hdfs",
    ],
    ...Object.entries(settings).map(([key, value]) => `${key}=${value}`),
  ]);
  const storage = { hdfs: { endpoint: `http://${web}`, user: userInfo().username } };
  const url = (name) => `hdfs://${rpc}/${name}`;
  const probe = await openFolder(url("ready"), { hdfs: { ...storage.hdfs, maxRetries: 0 } });
  await server.waitUntil(() => probe.put("ready", Uint8Array.of(1)).then(() => true), 300_000);
  return {
    url,
    storage,
    async stop() {
      await server.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
