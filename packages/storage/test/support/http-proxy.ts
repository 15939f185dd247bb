import { once } from "node:events";
import { createServer, request, type IncomingHttpHeaders } from "node:http";
import { buffer } from "node:stream/consumers";

export interface Exchange {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  headers?: IncomingHttpHeaders;
  body?: string | Buffer;
  /** Drops the connection half way through the body. */
  cut?: boolean;
}

/** `reset` drops the connection, and `stall` never answers. */
type Outcome = Reply | "reset" | "stall";
export type Handler = (
  exchange: Exchange,
  forward: () => Promise<Reply>,
) => Outcome | Promise<Outcome>;

/** A loopback server whose `handle` a test replaces. By default it passes requests to `target`. */
export async function startProxy(target?: string) {
  const passOn: Handler = (_, forward) => forward();
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const exchange = { method, url, headers, body };
    proxy.seen.push(exchange);
    const reply = await proxy.handle(exchange, () => forward(target, exchange));
    if (reply === "stall") return;
    if (reply === "reset") return incoming.socket.destroy();
    const bytes = Buffer.from(reply.body ?? "");
    outgoing.writeHead(reply.status, reply.headers);
    if (!reply.cut) return outgoing.end(bytes);
    outgoing.write(bytes.subarray(0, bytes.length >> 1), () => incoming.socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    origin: `http://127.0.0.1:${server.address().port}`,
    server,
    seen: [] as Exchange[],
    handle: passOn,
    /** Gives the next `times` requests that pass `test` to `handler`. */
    next(times: number, handler: Handler, test: (exchange: Exchange) => boolean = () => true) {
      proxy.handle = (exchange, forward) =>
        (test(exchange) && times-- > 0 ? handler : passOn)(exchange, forward);
    },
    reset() {
      proxy.seen = [];
      proxy.handle = passOn;
    },
    async stop() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
  return proxy;
}

async function forward(target: string, { method, url, headers, body }: Exchange): Promise<Reply> {
  const { hostname, port } = new URL(target);
  const sent = request({ hostname, port, path: url, method, headers, agent: false }).end(body);
  const [reply] = await once(sent, "response");
  return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
}
