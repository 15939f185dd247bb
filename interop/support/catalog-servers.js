/** Real catalog servers, each with a temporary folder that is removed when it stops. */
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import {
  installCatalogPython,
  installHive2Extras,
  installHive4,
  installUnityServer,
} from "./install/catalog-peers.js";
import { installSpark } from "./install/peers.js";
import { spawnIsolated } from "./isolated-server.js";
import { QUICK_JVM } from "./jvm.js";
import { freePorts, spawnTethered } from "./server-process.js";

const METASTORE = fileURLToPath(new URL("java/hive/Metastore.java", import.meta.url));
const START_MS = 400_000;

/** moto, which stands in for AWS Glue. `options` are those of `catalogFromUrl`. */
export async function startMoto() {
  const python = await installCatalogPython();
  const [port] = await freePorts(1);
  const endpoint = `http://127.0.0.1:${port}`;
  const server = spawnTethered("moto", [
    python,
    "-m",
    "moto.server",
    "-H",
    "127.0.0.1",
    "-p",
    `${port}`,
  ]);
  await server.waitUntil(async () => (await fetch(`${endpoint}/moto-api/`)).ok);
  const credentials = { accessKeyId: "varve-test", secretAccessKey: "varve-test-secret" };
  return { options: { endpoint, region: "us-east-1", credentials }, stop: server.stop };
}

/** A Hive Metastore: version 2 from among Spark's jars, or version 4. */
export async function startMetastore(version) {
  const jars =
    version === 2 ? [await sparkJars(), await installHive2Extras()] : [await installHive4()];
  const folder = await mkdtemp(join(tmpdir(), "varve-hive-"));
  const java = [
    "java",
    ...QUICK_JVM,
    "-Xmx768m",
    "-cp",
    jars.map((each) => join(each, "*")).join(delimiter),
  ];
  const command = [
    ...java,
    `-Djava.io.tmpdir=${folder}`,
    METASTORE,
    "9083",
    `file://${folder}/warehouse`,
  ];
  const server = await spawnIsolated(`Hive ${version}`, command, { folder, innerPort: 9083 });
  await server.waitUntil(() => staysOpen(server.port), START_MS);
  return { url: `thrift://127.0.0.1:${server.port}`, ...withFolder(server, folder) };
}

/** Unity Catalog's open-source server, with a catalog named `main` on local disk. */
export async function startUnity() {
  const jars = await installUnityServer();
  const folder = await mkdtemp(join(tmpdir(), "varve-unity-"));
  await mkdir(join(folder, "etc/conf"), { recursive: true });
  const settings = [
    "server.env=test",
    "server.authorization=disable",
    "server.managed-table.enabled=true",
    `server.external-local-roots=file://${folder}/external`,
  ];
  await writeFile(join(folder, "etc/conf/server.properties"), settings.join("\n"));
  const java = ["java", ...QUICK_JVM, "-Xmx768m", "-cp", join(jars, "*")];
  const command = [...java, "io.unitycatalog.server.UnityCatalogServer", "--port", "8080"];
  const server = await spawnIsolated("Unity Catalog", command, { folder, innerPort: 8080 });
  const origin = `http://127.0.0.1:${server.port}`;
  const creation = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ name: "main", storage_root: `file://${folder}/managed` }),
  };
  const catalogs = `${origin}/api/2.1/unity-catalog/catalogs`;
  const isUp = async () => (await fetch(catalogs, { signal: AbortSignal.timeout(10_000) })).ok;
  await server.waitUntil(isUp, START_MS);
  await fetch(catalogs, creation);
  return { origin, url: `unity+${origin}`, ...withFolder(server, folder) };
}

/** The folder of the jars that come with PySpark. */
export async function sparkJars() {
  const lib = join((await installSpark()).python, "../../lib");
  return join(lib, (await readdir(lib))[0], "site-packages/pyspark/jars");
}

function withFolder({ port, log, stop }, folder) {
  return {
    port,
    log,
    folder,
    stop: () => stop().then(() => rm(folder, { recursive: true, force: true })),
  };
}

/** The bridge accepts every connection, and closes it at once if the server is not listening yet. */
function staysOpen(port) {
  const socket = connect({ host: "127.0.0.1", port, timeout: 2000 }).resume();
  return new Promise((resolve) => {
    socket.on("timeout", () => resolve(true)).on("close", () => resolve(false));
    socket.on("error", () => resolve(false));
  }).finally(() => socket.destroy());
}
