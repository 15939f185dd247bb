import type { S3Options } from "#storage";
import { isTrue } from "../../format/vended-storage.js";
import { malformed } from "../../runtime/http/http.js";
import type { RestClient } from "./rest-client.js";
import { endpointUrl, type TableAccess } from "./table-access.js";

/** Has the catalog sign each S3 request, if the table's settings ask for that. */
export function remoteSigner(
  client: RestClient,
  { settings, token }: TableAccess,
): S3Options["sign"] {
  if (!isTrue(settings["s3.remote-signing-enabled"])) return undefined;
  const url = endpointUrl(
    settings["signer.uri"] ?? settings["s3.signer.uri"] ?? settings.uri!,
    settings["signer.endpoint"] ?? settings["s3.signer.endpoint"] ?? "v1/aws/s3/sign",
  );
  return async ({ url: uri, headers, ...request }) => {
    const lists = Object.fromEntries(
      Object.entries(headers).map(([name, value]) => [name, [value]]),
    );
    const body = JSON.stringify({ ...request, uri, headers: lists });
    const reply = await client.http.call(
      {
        method: "POST",
        url,
        headers: { "content-type": "application/json" },
        body,
        repeatable: true,
      },
      token,
    );
    const signed = client.http.json(reply) as { uri?: string; headers?: Record<string, string[]> };
    if (typeof signed.uri !== "string" || !signed.headers)
      throw malformed(reply, "holds no signature");
    const joined = Object.entries(signed.headers).map(
      ([name, values]) => [name, values.join(",")] as const,
    );
    return { url: signed.uri, headers: Object.fromEntries(joined) };
  };
}
