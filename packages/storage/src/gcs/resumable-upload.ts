import { text } from "node:stream/consumers";
import type { Upload } from "../cloud/bucket-client.js";
import { brokenConnection } from "../cloud/http.js";
import { sendHttp } from "../cloud/send-http.js";

const INCOMPLETE = 308;

/**
 * Sends parts to an upload session, whose URL is its own credential. The SDK's upload stream is not
 * used for this: once a part fails, it raises an error that no caller can catch.
 */
export function resumableUpload(session: string): Upload {
  return {
    partsAtOnce: 1,
    // GCS ignores bytes that it has already, so a part can be sent again whole.
    async put({ offset, bytes, isLast }, signal) {
      const end = offset + bytes.length;
      const headers = { "content-range": `bytes ${offset}-${end - 1}/${isLast ? end : "*"}` };
      const reply = await sendHttp(session, { method: "PUT", headers, body: bytes, signal });
      const message = await text(reply);
      const status = reply.statusCode!;
      const isOk = status < 300;
      if (!isOk && status !== INCOMPLETE) throw Object.assign(new Error(message), { code: status });
      const isStored = isLast ? isOk : reply.headers.range?.endsWith(`-${end - 1}`);
      if (!isStored) throw brokenConnection("The service stored only some of a part.");
    },
  };
}
