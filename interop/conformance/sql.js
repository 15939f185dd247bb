// Checks that SQL gives the rows of scan and changes on every case of the conformance sets.
// Usage, after a build: node interop/conformance/sql.js ../shared/conformance/delta ...
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { isVarveError, Table } from "varve";
import { sql } from "varve/sql";

const TEXT_FLAGS = [
  "where",
  "columns",
  "at-version",
  "at-time",
  "ref",
  "snapshot",
  "from-version",
  "to-version",
  "format",
];
const FLAGS = {
  ...Object.fromEntries(TEXT_FLAGS.map((name) => [name, { type: "string" }])),
  relocate: { type: "boolean" },
};

/** The sorted rows as exact JSON, or the refusal. */
async function outcomeOf(open) {
  try {
    const lines = [];
    for await (const batch of (await open()).textBatches()) {
      for (let row = 0; row < batch.length; row++) lines.push(batch.json(row));
    }
    return { rows: lines.sort() };
  } catch (error) {
    if (!isVarveError(error)) throw error;
    return { error };
  }
}

/** The two ways to read a case. */
function readersOf(command, url, flags) {
  const { relocate, where } = flags;
  const query = (from, params) => () =>
    sql(`SELECT * FROM ${from} ${where ? `WHERE ${where}` : ""}`, {
      tables: { t: url },
      params,
      relocate,
    });
  const open = () => Table.open(url, { relocate });
  const number = (name) => flags[name] && Number(flags[name]);
  if (command === "changes") {
    const [fromVersion, toVersion] = [number("from-version"), number("to-version")];
    const params = toVersion === undefined ? [fromVersion] : [fromVersion, toVersion];
    return [
      async () => (await open()).changes({ fromVersion, toVersion }),
      query(`table_changes('t', ${params.map(() => "?")})`, params),
    ];
  }
  const point = {
    version: number("at-version"),
    time: flags["at-time"],
    ref: flags.ref,
    snapshotId: flags.snapshot,
  };
  const params = Object.values(point).filter((value) => value !== undefined);
  const asOf = params.length > 0 ? `${point.time ? "TIMESTAMP" : "VERSION"} AS OF ?` : "";
  return [
    async () => (await (await open()).snapshot(point)).scan({ where }),
    query(`t ${asOf}`, params),
  ];
}

async function checkSet(set) {
  const root = mkdtempSync(join(tmpdir(), "varve-conformance-"));
  const counts = { equal: 0, "refused by both": 0, different: 0 };
  try {
    execFileSync("tar", ["-xzf", join(set, "tables.tar.gz"), "-C", root]);
    for (const { name, table, args } of JSON.parse(readFileSync(join(set, "cases.json")))) {
      const { values: flags, positionals } = parseArgs({
        args,
        options: FLAGS,
        allowPositionals: true,
        strict: false,
      });
      const [command, url] = positionals;
      if (command === "files" || flags.columns) continue;
      const [read, query] = readersOf(command, url.replace("{table}", join(root, table)), flags);
      const [expected, actual] = [await outcomeOf(read), await outcomeOf(query)];
      const agrees = isDeepStrictEqual(expected.rows, actual.rows);
      counts[!agrees ? "different" : expected.rows ? "equal" : "refused by both"]++;
      if (agrees) continue;
      const show = ({ rows, error }, other) =>
        error?.message ??
        `${rows.length} rows, such as ${rows.find((row) => !other.rows?.includes(row))}`;
      console.log(
        `FAIL ${name}\n  ${command}: ${show(expected, actual)}\n  sql: ${show(actual, expected)}`,
      );
    }
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
  console.log(set, counts);
  if (counts.different > 0 || counts.equal === 0) process.exitCode = 1;
}

for (const set of process.argv.slice(2)) await checkSet(set);
