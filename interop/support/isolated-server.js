import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { spawnTethered } from "./server-process.js";

const SELF = fileURLToPath(import.meta.url);

/**
 * Starts a server that insists on listening on every address, in a network namespace that has only
 * loopback. Its `innerPort` is reached at the returned `port`, through a socket file in `folder`.
 */
export async function spawnIsolated(name, command, { folder, innerPort }) {
  const socket = join(folder, "bridge.sock");
  const script = 'ip link set lo up; "$0" "$1" "$2" "$3" & shift 3; exec "$@"';
  const server = spawnTethered(
    name,
    [
      ...["unshare", "--net", "--pid", "--map-root-user", "--kill-child", "sh", "-c", script],
      ...[process.execPath, SELF, socket, String(innerPort), ...command],
    ],
    { cwd: folder },
  );
  const outer = bridge({ path: socket }).listen(0, "127.0.0.1").unref();
  await once(outer, "listening");
  async function stop() {
    outer.close();
    await server.stop();
  }
  return { ...server, port: outer.address().port, stop };
}

function bridge(target) {
  return createServer({ noDelay: true }, (near) => {
    const far = connect({ ...target, noDelay: true });
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
}

if (process.argv[1] === SELF) {
  bridge({ host: "127.0.0.1", port: Number(process.argv[3]) }).listen(process.argv[2]);
}
