// Compiles each `NAME.schema.json` in the source to `#validators/NAME`, so ajv never loads at run time.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import Ajv from "ajv";
import standaloneCode from "ajv/dist/standalone/index.js";

const SOURCE = "packages/core/src";
const TARGET = "packages/core/dist/validators";
const SUFFIX = ".schema.json";

mkdirSync(TARGET, { recursive: true });
for (const path of readdirSync(SOURCE, { recursive: true })) {
  if (!path.endsWith(SUFFIX)) continue;
  const ajv = new Ajv({ code: { source: true, esm: true }, allowUnionTypes: true });
  const validate = ajv.compile(JSON.parse(readFileSync(join(SOURCE, path), "utf8")));
  const code = standaloneCode(ajv, validate);
  if (code.includes("require("))
    throw new Error(`${path} uses a keyword that needs ajv at run time`);
  writeFileSync(join(TARGET, `${basename(path, SUFFIX)}.js`), code);
}
