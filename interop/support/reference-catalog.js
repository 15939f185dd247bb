import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { installJdbcDrivers } from "./install/catalog-peers.js";
import { mavenJars } from "./install/clients.js";
import { QUICK_JVM } from "./jvm.js";
import { freePorts, spawnTethered } from "./server-process.js";

const SOURCE = fileURLToPath(new URL("java-catalog/ReferenceCatalog.java", import.meta.url));

/** A REST catalog on Apache Iceberg's Java library, with its tables' files on local disk. */
export async function startReferenceCatalog() {
  const jars = await mavenJars("iceberg-core", ["org.apache.iceberg:iceberg-core:1.12.0"]);
  const folder = await mkdtemp(join(tmpdir(), "varve-reference-"));
  const [port] = await freePorts(1);
  const uri = `http://127.0.0.1:${port}`;
  const server = spawnTethered("The reference catalog", [
    ...[
      "java",
      ...QUICK_JVM,
      "-Xmx512m",
      "-cp",
      [jars, await installJdbcDrivers()].map((each) => join(each, "*")).join(delimiter),
    ],
    ...[SOURCE, String(port), `file://${folder}`],
  ]);
  await server.waitUntil(async () => (await fetch(`${uri}/v1/config`)).ok);
  return {
    uri,
    folder,
    async stop() {
      await server.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
