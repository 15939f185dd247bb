import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { runTool } from "./install/clients.js";
import { installMysql } from "./install/peers.js";
import { freePorts, spawnTethered } from "./server-process.js";

const PASSWORD = "my-s3cret";

/** A MySQL server whose binlog suits replication. `url()` reaches a database as root. */
export async function startMysql() {
  const mysqld = await installMysql();
  const folder = await mkdtemp(join(tmpdir(), "varve-mysql-"));
  const common = [
    ...["--no-defaults", `--user=${userInfo().username}`, `--datadir=${join(folder, "data")}`],
    ...["--innodb-flush-method=nosync", "--innodb-doublewrite=OFF", "--performance-schema=OFF"],
    "--innodb-redo-log-capacity=16M",
  ];
  await runTool(mysqld, [...common, "--initialize-insecure"]);
  const setup = join(folder, "setup.sql");
  await writeFile(setup, `ALTER USER root@localhost IDENTIFIED BY '${PASSWORD}';\n`);

  const [port] = await freePorts(1);
  const server = spawnTethered("MySQL", [
    ...[mysqld, ...common, `--init-file=${setup}`, "--mysqlx=OFF"],
    ...["--bind-address=127.0.0.1", `--port=${port}`, `--socket=${join(folder, "socket")}`],
    ...["--binlog-row-metadata=FULL", "--sync-binlog=0", "--innodb-flush-log-at-trx-commit=2"],
  ]);
  await server.waitUntil(async () => server.log().includes("ready for connections"));

  return {
    port,
    password: PASSWORD,
    url: (database = "mysql") => `mysql://root:${PASSWORD}@127.0.0.1:${port}/${database}`,
    async stop() {
      await server.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
