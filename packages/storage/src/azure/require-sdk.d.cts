import type * as Sdk from "@azure/storage-blob" with { "resolution-mode": "import" };

declare function requireSdk(missing: (cause: unknown) => Error): typeof Sdk;
export = requireSdk;
