import { backOff, sleep } from "../sleep.js";
import { type Http, type HttpRequest, isThrottled, isTransient, type Reply } from "./http.js";

const MAX_TRIES = 5;
const BACK_OFF = { firstMs: 50, maxMs: 2000 };
const MAX_RETRY_AFTER_S = 30;

/** A request that is not `repeatable` is sent again only if the server cannot have acted on it. */
export async function sendWithRetries(http: Http, request: HttpRequest): Promise<Reply> {
  const { repeatable = request.method === "GET" } = request;
  for (let tries = 1; ; tries++) {
    const reply = await http.send(request);
    const again = isTransient(reply) && (repeatable || !mayHaveActed(reply));
    if (!again || tries === MAX_TRIES) return reply;
    const seconds = Math.min(Number(reply.headers.get("retry-after")), MAX_RETRY_AFTER_S);
    const { signal } = request;
    await (seconds > 0 ? sleep(seconds * 1000, signal) : backOff(tries, BACK_OFF, signal));
  }
}

/** Whether a request that failed may have taken effect all the same. */
function mayHaveActed(reply: Reply): boolean {
  return isTransient(reply) && reply.sent && !isThrottled(reply);
}
