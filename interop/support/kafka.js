import { randomBytes } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runTool } from "./install/clients.js";
import { installKafka } from "./install/peers.js";
import { QUICK_JVM } from "./jvm.js";
import { freePorts, spawnTethered } from "./server-process.js";

/** One Kafka broker that is its own controller. */
export async function startKafka() {
  const java = [...QUICK_JVM, "-cp", join(await installKafka(), "*")];
  const folder = await mkdtemp(join(tmpdir(), "varve-kafka-"));
  const [port, controllerPort] = await freePorts(2);
  const config = join(folder, "server.properties");
  await writeFile(
    config,
    `process.roles=broker,controller
    node.id=1
    controller.quorum.voters=1@127.0.0.1:${controllerPort}
    controller.listener.names=CONTROLLER
    listeners=PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controllerPort}
    log.dirs=${join(folder, "data")}
    offsets.topic.replication.factor=1
    offsets.topic.num.partitions=1
    group.initial.rebalance.delay.ms=0`,
  );
  const format = [
    "format",
    "--config",
    config,
    `--cluster-id=A${randomBytes(10).toString("hex")}A`,
  ];
  await runTool("java", [...java, "kafka.tools.StorageTool", ...format]);
  const server = spawnTethered("Kafka", ["java", ...java, "kafka.Kafka", config]);
  await server.waitUntil(async () => {
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
    return true;
  });

  return {
    broker: `127.0.0.1:${port}`,
    async stop() {
      await server.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
