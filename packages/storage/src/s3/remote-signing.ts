import type { S3ClientConfig } from "@aws-sdk/client-s3";
import type { S3Options } from "../options.js";

type Signer = Exclude<NonNullable<S3ClientConfig["signer"]>, (...args: never[]) => unknown>;

/** The SDK's settings for having `sign` sign each request, so that we hold no keys. */
export function remoteSigning(sign: NonNullable<S3Options["sign"]>): S3ClientConfig {
  const signer: Signer = {
    async sign(request, options) {
      const { method, protocol, hostname, port, path, query = {} } = request;
      const search = Object.entries(query)
        .map(([name, value]) => `${name}=${encodeURIComponent(String(value ?? ""))}`)
        .join("&");
      const signed = await sign({
        method,
        url: `${protocol}//${hostname}${port ? `:${port}` : ""}${path}${search && `?${search}`}`,
        region: options!.signingRegion!,
        headers: { ...request.headers, "x-amz-content-sha256": "UNSIGNED-PAYLOAD" },
        // The signer must see which keys a batch deletes, as they are not in its URL.
        ...("delete" in query && { body: String(request.body) }),
      });
      const url = new URL(signed.url);
      const headers = Object.entries(signed.headers).map(([name, to]) => [name.toLowerCase(), to]);
      return Object.assign(request, {
        ...{ protocol: url.protocol, hostname: url.hostname, port: Number(url.port) || undefined },
        ...{ path: url.pathname, query: Object.fromEntries(url.searchParams) },
        headers: {
          ...request.headers,
          "x-amz-content-sha256": "UNSIGNED-PAYLOAD",
          ...(Object.fromEntries(headers) as Record<string, string>),
        },
      });
    },
  };
  return { credentials: { accessKeyId: "", secretAccessKey: "" }, signer };
}
