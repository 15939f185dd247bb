// Bundles the simulator with Varve's source and runs it. See docs/internals/simulator.md.
import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError, Option } from "commander";
import { build } from "esbuild";
import { KNOWN_BUGS, putBack } from "./known-bugs.js";

function wholeNumber(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1.");
  return Number(text);
}

const options = new Command("npm run simulate --")
  .option("--seed <number>", "the first seed; alone, the only one", wholeNumber)
  .option("--seeds <count>", "how many seeds to run (default: 100)", wholeNumber)
  .option("--faults <count>", "run seeds until this many faults were injected", wholeNumber)
  .option("--kind <name>", "run only this kind of table")
  .option("--trace", "print every call, request and fault")
  .option("--digests", "print a checksum of each seed's trace")
  .option("--keep-going", "go on after a seed fails")
  .addOption(
    new Option("--put-back <bug>", "run with a known bug").choices(Object.keys(KNOWN_BUGS)),
  )
  .parse()
  .opts();
const bug = KNOWN_BUGS[options.putBack];

/** In one bundle, Varve's lazy imports of its own modules take no real time. */
const onlyOwnCode = {
  name: "only-own-code",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, kind }) =>
      path.startsWith("@varve/") || kind === "entry-point" ? undefined : { external: true },
    ),
};

/** Computing takes no virtual time, and the time slice would carry over from one seed to the next. */
const noTimeSlices = {
  name: "no-time-slices",
  setup: (bundler) =>
    bundler.onLoad({ filter: /local[\\/]blocking\.ts$/ }, () => ({
      contents: "export const INLINE_BYTES = Infinity; export function shareEventLoop() {}",
    })),
};

const bundle = new URL(`../.scratch/simulator-${process.pid}.js`, import.meta.url);
await build({
  entryPoints: [fileURLToPath(new URL("main.ts", import.meta.url))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  sourcemap: options.trace && "inline",
  plugins: [onlyOwnCode, noTimeSlices, ...(bug ? [putBack(bug)] : [])],
});
process.setSourceMapsEnabled(Boolean(options.trace));
const { simulate } = await import(bundle).finally(() => rmSync(bundle));

const { seed, seeds, faults } = options;
const hasPassed = await simulate({
  ...options,
  firstSeed: seed ?? 1,
  seeds: seeds ?? (faults ? Infinity : seed ? 1 : 100),
  faults: faults ?? Infinity,
  kind: options.kind ?? bug?.kind,
  command: `npm run simulate --${bug ? ` --put-back ${options.putBack}` : ""}`,
});
process.exitCode = hasPassed ? 0 : 1;
