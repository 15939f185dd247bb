import { chown, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runTool } from "./install/clients.js";
import { installPostgres } from "./install/peers.js";
import { freePorts, spawnTethered } from "./server-process.js";

const PASSWORD = "pg-s3cret";
const NOBODY = 65534;
const isRoot = process.getuid() === 0;

/** PostgreSQL refuses to run as root, so under root its programs run as `nobody`. */
function unprivileged(...command) {
  if (!isRoot) return command;
  return ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", ...command];
}

/**
 * A PostgreSQL server with logical replication turned on. `url()` reaches a database as the
 * superuser, and `settings` are those of postgresql.conf.
 */
export async function startPostgres(settings = {}) {
  const folder = await mkdtemp(join(tmpdir(), "varve-postgres-"));
  if (isRoot) await chown(folder, NOBODY, NOBODY);
  const bin = await reachable(await installPostgres(), folder);
  const [data, passwordFile] = [join(folder, "data"), join(folder, "password")];
  await writeFile(passwordFile, PASSWORD);
  const [initdb, ...args] = unprivileged(
    join(bin, "initdb"),
    ...["--pgdata", data, "--username", "postgres", "--pwfile", passwordFile, "--no-sync"],
    ...["--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C"],
  );
  await runTool(initdb, args);

  const [port] = await freePorts(1);
  const options = Object.entries({
    ...{ port, listen_addresses: "127.0.0.1", unix_socket_directories: "" },
    ...{ wal_level: "logical", fsync: "off", max_replication_slots: 50, ...settings },
  }).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const command = unprivileged(join(bin, "postgres"), "-D", data, ...options);
  const server = spawnTethered("PostgreSQL", command, { cwd: folder });
  await server.waitUntil(async () => server.log().includes("ready to accept connections"));

  return {
    port,
    password: PASSWORD,
    url: (database = "postgres") => `postgres://postgres:${PASSWORD}@127.0.0.1:${port}/${database}`,
    async stop() {
      await server.stop();
      await rm(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** The programs, or a copy of them if they lie below a folder that only root can enter. */
async function reachable(bin, folder) {
  const [command, ...args] = unprivileged("test", "-x", join(bin, "postgres"));
  try {
    await runTool(command, args);
    return bin;
  } catch {
    await runTool("cp", ["-R", join(bin, ".."), join(folder, "postgres")]);
    return join(folder, "postgres/bin");
  }
}
