/** @jest-config-loader esbuild-register */
import type { Config } from "jest";

const shared: Config = {
  testEnvironment: "node",
  extensionsToTreatAsEsm: [".ts"],
  transform: {
    "\\.ts$": ["@swc/jest", { jsc: { parser: { syntax: "typescript" }, target: "es2023" } }],
  },
  // Tests run the source. Child processes come from `dist`.
  moduleNameMapper: {
    "^#(errors|storage|core)$": "<rootDir>/packages/$1/src/index.ts",
    "^varve$": "<rootDir>/packages/core/src/index.ts",
    "^(#core|varve)/sql$": "<rootDir>/packages/core/src/sql/index.ts",
    "^(\\.{1,2}/.*)\\.js$": ["$1.js", "$1.ts"],
  },
  modulePathIgnorePatterns: ["<rootDir>/.peers", "<rootDir>/.scratch"],
};

function project(displayName: string, files: string): Config {
  return { ...shared, displayName, testMatch: [`<rootDir>/${files}.test.ts`] };
}

/** As on a platform that has no binary. */
function withoutAddon({ moduleNameMapper, ...config }: Config): Config {
  const standIn = { "/addon\\.js$": "<rootDir>/test/support/no-addon.ts" };
  return { ...config, moduleNameMapper: { ...standIn, ...moduleNameMapper } };
}

export default {
  testTimeout: 120_000,
  maxWorkers: 2,
  workerIdleMemoryLimit: "1GB",
  projects: [
    project("unit", "{packages/*/test,test}/**/!(*.slow)"),
    project("slow", "{packages/*/test,test}/**/*.slow"),
    withoutAddon(project("portable", "packages/core/test/parquet/!(native-*)")),
    project("interop", "interop/libraries/**/*"),
    project("engines", "interop/engines/**/*"),
  ],
} satisfies Config;
