import type { FailureKind } from "./bucket-client.js";

const TRANSIENT_CODES =
  /^(ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|EAI_AGAIN|EADDRNOTAVAIL|EMFILE|ERR_STREAM_PREMATURE_CLOSE)$/;

/**
 * Classifies a failure by its HTTP status or, if there was no response, by its system error code.
 */
export function kindOf(status: number | undefined, code: string | undefined): FailureKind {
  if (status === undefined) return TRANSIENT_CODES.test(code ?? "") ? "transient" : "other";
  if (status === 401 || status === 403) return "denied";
  if (status === 404) return "missing";
  if (status === 412) return "exists";
  if (status === 416) return "bad-range";
  if (status === 501) return "unsupported";
  return status === 408 || status === 429 || status >= 500 ? "transient" : "other";
}

/** Where a response's body lies in its object. */
export function extentOf(contentRange: string | undefined, contentLength: number | undefined) {
  const match = /^bytes (\d+)-\d+\/(\d+)$/.exec(contentRange ?? "");
  const size = match ? Number(match[2]) : contentLength;
  if (size === undefined || !Number.isSafeInteger(size)) throw new Error("The reply has no size.");
  return { start: match ? Number(match[1]) : 0, size };
}

/** Listings and headers differ in whether they quote an etag. */
export function bareEtag(etag: string | undefined): string {
  if (!etag) throw new Error("The reply has no etag.");
  return etag.replaceAll('"', "");
}

/** Makes an error that is retried like a dropped connection. */
export function brokenConnection(message: string): Error {
  return Object.assign(new Error(message), { code: "ECONNRESET" });
}
