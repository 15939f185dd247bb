/** AWS Signature Version 4, for Glue and for the REST catalogs that AWS runs. */
import type { SignatureV4 } from "@smithy/signature-v4";
import { messageOf, missingDependency, VarveError } from "#errors";
import type { S3Options } from "#storage";
import { checkText } from "../options.js";
import type { Http, HttpRequest } from "./http.js";

/**
 * Who to be at AWS. What is left out comes from `storage.s3`, and then from the AWS environment
 * variables, configuration files and instance role.
 */
export type AwsOptions = Pick<S3Options, "region" | "credentials" | "profile">;

export const AWS_OPTIONS = ["region", "credentials", "profile"];

/** Fills in `options` from the options for S3, which most users mean for both. */
export function withS3Identity(options: AwsOptions, storage: object | undefined): AwsOptions {
  const { s3 = {} } = (storage ?? {}) as { s3?: S3Options };
  const { credentials, profile } = options.credentials || options.profile ? options : s3;
  return { region: options.region ?? s3.region, credentials, profile };
}

export class Signer {
  readonly #http: Http;
  readonly #service: string;
  readonly #options: AwsOptions;
  #ready: Promise<{ region: string; signer: SignatureV4 }> | undefined;

  constructor(http: Http, service: string, options: AwsOptions) {
    checkText("region", options.region);
    checkText("profile", options.profile);
    this.#http = http;
    this.#service = service;
    this.#options = options;
  }

  async region(): Promise<string> {
    return (await this.#load()).region;
  }

  async sign(request: HttpRequest): Promise<HttpRequest> {
    const { signer } = await this.#load();
    const { protocol, host, hostname, pathname: path, searchParams } = new URL(request.url);
    const { method, body } = request;
    // The signature needs this header, so a bearer token moves aside, as in Iceberg's own client.
    const { authorization, ...others } = request.headers;
    const moved = authorization && { "original-authorization": authorization };
    const headers = { ...others, ...moved, host };
    const query = Object.fromEntries(searchParams);
    const signed = await signer.sign({ method, protocol, hostname, path, query, headers, body });
    return { ...request, headers: signed.headers };
  }

  #load() {
    return (this.#ready ??= this.#connect().catch((error: unknown) => {
      this.#ready = undefined;
      throw error;
    }));
  }

  async #connect() {
    const { config, checksum, sigv4, chain } = await loadAws();
    const { profile, credentials = chain.defaultProvider({ profile }) } = this.#options;
    const configured = config.loadConfig(config.NODE_REGION_CONFIG_OPTIONS, {
      ...config.NODE_REGION_CONFIG_FILE_OPTIONS,
      profile,
    });
    const region =
      this.#options.region ??
      (process.env.AWS_REGION ||
        process.env.AWS_DEFAULT_REGION ||
        (await configured().catch(() => undefined)));
    if (!region || !/^[a-z0-9-]+$/.test(region)) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        "The catalog needs an AWS region, such as eu-west-1. Set AWS_REGION, or give the option region.",
      );
    }
    const signer = new sigv4.SignatureV4({
      service: this.#service,
      region,
      sha256: checksum.Sha256,
      credentials: () => this.#keys(credentials),
    });
    return { region, signer };
  }

  async #keys(credentials: NonNullable<AwsOptions["credentials"]>) {
    try {
      const keys = typeof credentials === "function" ? await credentials() : credentials;
      this.#http.conceal(keys.secretAccessKey);
      this.#http.conceal(keys.sessionToken ?? "");
      return keys;
    } catch (cause) {
      throw new VarveError(
        "CATALOG_FAILED",
        `There are no AWS credentials for the catalog (${messageOf(cause)}). Set them in the environment, or give the option credentials or profile.`,
        { cause },
      );
    }
  }
}

async function loadAws() {
  try {
    return {
      config: await import("@smithy/core/config"),
      checksum: await import("@smithy/core/checksum"),
      sigv4: await import("@smithy/signature-v4"),
      chain: await import("@aws-sdk/credential-provider-node"),
    };
  } catch (cause) {
    const packages = "@aws-sdk/credential-provider-node @smithy/core @smithy/signature-v4";
    throw missingDependency("A catalog on AWS", packages, cause);
  }
}
