import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";
import boundaries from "./scripts/eslint-boundaries.js";

/** The folders of `packages/core/src`, top first. Imports point down this list. */
const LAYERS = [
  "sql",
  "replication",
  "lake",
  "catalog",
  "table",
  "changes",
  "operations",
  "publish",
  "delta",
  "iceberg",
  "input",
  "engine",
  "output",
  "format",
  "orc",
  "avro",
  "parquet",
  "data-files",
  "expression",
  "columns",
  "schema",
  "runtime",
];
const FORMATS = ["delta", "iceberg"];
const MAY_IMPORT_FORMATS = ["catalog", "table", "publish"];

function restrictImports(files, regex, message) {
  return {
    files,
    rules: { "no-restricted-imports": ["error", { patterns: [{ regex, message }] }] },
  };
}

const layerRules = LAYERS.map((layer, depth) => {
  const formats = MAY_IMPORT_FORMATS.includes(layer) ? [] : FORMATS.filter((f) => f !== layer);
  const forbidden = [...LAYERS.slice(0, depth), ...formats].join("|");
  return restrictImports(
    [`packages/core/src/${layer}/**/*.ts`],
    `^(\\.\\./)+(${forbidden})/`,
    "Imports point down the layers in docs/internals/architecture.md.",
  );
});

const FORMAT_NAME = `Literal[value=/^(${FORMATS.join("|")})$/]`;
const noFormatTests = {
  files: [
    "packages/core/src/{sql,replication,lake,changes,operations,engine}/**/*.ts",
    "packages/cli/src/**/*.ts",
  ],
  rules: {
    "no-restricted-syntax": [
      "error",
      {
        selector: `:matches(BinaryExpression, SwitchCase) > ${FORMAT_NAME}`,
        message: "Ask for a capability, and not for the table's format.",
      },
    ],
  },
};

/** The CLI takes these from `#errors`, so that `--help` does not load the library. */
const PUBLIC_ERROR_NAMES = [
  "ErrorKind",
  "errorKind",
  "isVarveError",
  "messageOf",
  "throwIfAborted",
  "VarveError",
];
const publicApiOnly = {
  files: ["packages/cli/src/**/*.ts"],
  rules: {
    "boundaries/no-internal-members": "error",
    "no-restricted-imports": [
      "error",
      { paths: [{ name: "#errors", allowImportNames: PUBLIC_ERROR_NAMES }] },
    ],
  },
};

export default defineConfig(
  { ignores: ["**/dist", ".peers", ".scratch", "api-docs", "example-output"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["**/*.ts"], extends: [tseslint.configs.recommended] },
  {
    files: ["packages/*/src/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { boundaries },
    rules: {
      "boundaries/declared-imports": "error",
      eqeqeq: ["error", "always", { null: "ignore" }],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
      // An async method that implements an interface need not wait for anything.
      "@typescript-eslint/require-await": "off",
      "max-lines": ["error", { max: 400, skipComments: true }],
    },
  },
  ...layerRules,
  noFormatTests,
  publicApiOnly,
);
