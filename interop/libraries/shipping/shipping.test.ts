/** Installs the packed package as users do, and runs it bundled, lean and in the recipes. */
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, jest, test } from "@jest/globals";
import { Table } from "varve";
import { rowsOf, temporaryFolder } from "../../../packages/core/test/support/tables.js";
import { startMinio } from "../../support/minio.js";
import {
  buildImage,
  hasNodeModulesAbove,
  MANIFEST,
  newProject,
  pack,
  run,
  serve,
} from "./projects.js";

jest.setTimeout(900_000);

const TOOLS = [
  ...["webpack@5.114.5", "next@16.5.3", "react@19.3.1", "react-dom@19.3.1"],
  ...["esbuild", "@opentelemetry/sdk-metrics", "@opentelemetry/sdk-trace-node"].map(
    (name) => `${name}@${MANIFEST.devDependencies[name]}`,
  ),
];
const SDKS = {
  s3: "@aws-sdk/client-s3",
  azure: "@azure/storage-blob",
  gcs: "@google-cloud/storage",
};
const TABLE = { rows: 300_000, sum: (300_000 * 300_001) / 2 - 1 };
const BUNDLED = {
  ...{ delta: TABLE, iceberg: TABLE, s3: 1, azure: "STORAGE_DENIED", gcs: "STORAGE_DENIED" },
  ...{ glue: "CATALOG_FAILED", postgres: "CATALOG_UNAVAILABLE", mysql: "SOURCE_UNAVAILABLE" },
  sql: "npm install @duckdb/node-api",
};
const LEAN = {
  ...BUNDLED,
  azure: "npm install @azure/storage-blob",
  gcs: "npm install @google-cloud/storage",
  postgres: "npm install pg",
  mysql: "npm install mysql2",
};

const root = temporaryFolder();
const [full, lean] = [join(root, "full"), join(root, "s3")];
// A refusal from one of these servers shows that a client has loaded, and has sent a request.
const refusing = createServer((_, response) => response.writeHead(403).end());
const hangingUp = createTcpServer((socket) => socket.destroy());
let minio, tarball;

beforeAll(async () => {
  [minio, tarball] = await Promise.all([startMinio(), pack(root)]);
  await Promise.all([
    newProject(full, tarball, ...TOOLS),
    ...Object.entries(SDKS).map(([store, sdk]) =>
      newProject(
        join(root, store),
        "--omit=optional",
        tarball,
        `${sdk}@${MANIFEST.optionalDependencies[sdk]}`,
      ),
    ),
  ]);
  for (const server of [refusing, hangingUp])
    await once(server.listen(0, "127.0.0.1"), "listening");
});
afterAll(() => Promise.all([minio?.stop(), refusing.close(), hangingUp.close()]));

function servers() {
  const endpoint = `http://127.0.0.1:${refusing.address().port}`;
  const azure = { endpoint: `${endpoint}/account`, accountName: "account", accountKey: "a2V5" };
  const stores = {
    s3: { url: minio.url(crypto.randomUUID()), storage: minio.storage },
    azure: { url: "az://lake/t", storage: { azure } },
    gcs: { url: "gs://lake/t", storage: { gcs: { endpoint, accessToken: "token" } } },
  };
  return { stores, hangUp: `127.0.0.1:${hangingUp.address().port}` };
}

async function reportOf(cwd, script) {
  const { stdout, stderr } = await run(cwd, [
    "node",
    script,
    temporaryFolder(),
    JSON.stringify(servers()),
  ]);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

/** Moves a build's output to where no package can be found. */
function deploy(built) {
  const folder = join(temporaryFolder(), "deployed");
  renameSync(built, folder);
  expect(hasNodeModulesAbove(join(folder, ".."))).toBe(false);
  return folder;
}

async function bundle(project, entry, format) {
  const script = format === "esm" ? "index.mjs" : "index.cjs";
  const flags = ["--bundle", "--platform=node", `--format=${format}`, `--outfile=out/${script}`];
  const esbuild = join(process.cwd(), "node_modules/.bin/esbuild");
  const { stderr } = await run(project, [esbuild, entry, ...flags]);
  expect(stderr).not.toContain("[WARNING]");
  return [deploy(join(project, "out")), script];
}

async function bundleWithWebpack(project) {
  const script = `require(${JSON.stringify(join(full, "node_modules/webpack"))})(
    { mode: "production", target: "node", entry: "./main.js", optimization: { minimize: false } },
    (error, stats) => console.log(JSON.stringify(error ?? stats.toJson("errors-only").errors)))`;
  expect((await run(project, ["node", "-e", script])).stdout).toBe("[]\n");
  return [deploy(join(project, "dist")), "main.js"];
}

/** Posts an event to a collector, and stops it as a supervisor would. */
async function collectOneEvent(cwd, args) {
  const table = temporaryFolder();
  const { child, url, lines } = await serve(cwd, [...args, table], {
    HOST: "127.0.0.1",
    PORT: "0",
  });
  const exited = once(child, "exit");
  const body = '{ "name": "page_view", "user_id": "secret" }';
  const reply = await fetch(url, { method: "POST", body }).finally(() => child.kill("SIGTERM"));
  const { value: lastLine } = await lines.next();
  expect([reply.status, await exited]).toEqual([200, [0, null]]);
  expect(await rowsOf(await Table.open(table))).toMatchObject([{ name: "page_view" }]);
  return lastLine;
}

describe("a plain install", () => {
  test("reaches every store and SQL", async () => {
    expect(await reportOf(full, "main.js")).toEqual({ ...BUNDLED, sql: 299_999 });
  });

  test.each(["esm", "cjs"])("is bundled by esbuild as %s", async (format) => {
    expect(await reportOf(...(await bundle(full, "main.js", format)))).toEqual(BUNDLED);
  });

  test("is bundled by webpack", async () => {
    expect(await reportOf(...(await bundleWithWebpack(full)))).toEqual(BUNDLED);
  });

  test("serves a Next.js route", async () => {
    mkdirSync(join(full, "app/api"), { recursive: true });
    for (const name of ["route.js", "service.js"]) {
      cpSync(join("interop/libraries/shipping", name), join(full, "app/api", name));
    }
    writeFileSync(join(full, "next.config.js"), 'export default { output: "standalone" };');
    await run(full, ["npx", "next", "build"]);

    const free = createServer().listen(0, "127.0.0.1");
    await once(free, "listening");
    const env = { HOSTNAME: "127.0.0.1", PORT: String(free.address().port) };
    await once(free.close(), "close");
    const { child, url } = await serve(deploy(join(full, ".next/standalone")), ["server.js"], env);
    const body = JSON.stringify({ folder: temporaryFolder(), servers: servers() });
    const replied = fetch(`${url}/api`, { method: "POST", body }).then((reply) => reply.json());
    expect(await replied.finally(() => child.kill())).toEqual(BUNDLED);
  });

  test("runs the HTTP collector bundled, with its spans and metrics", async () => {
    const [folder, script] = await bundle(full, "observed-collector.js", "esm");
    const exported = await collectOneEvent(folder, [script]);
    const { spans, metrics } = JSON.parse(exported);
    expect(spans.slice(-3)).toMatchObject([
      { name: "varve.commit", attributes: { "varve.commit.retries": 0 } },
      { name: "varve.write", attributes: { "varve.version": 1, "varve.write.rows": 1 } },
      { name: "varve.writer.commit" },
    ]);
    expect(metrics.map(({ descriptor }) => descriptor.name)).toEqual(
      expect.arrayContaining([
        "varve.commit.duration",
        "varve.storage.bytes",
        "varve.writer.backlog.rows",
      ]),
    );
    expect(exported).not.toContain("secret");
  });

  test("builds the Lambda function by the manual's command", async () => {
    const [command] = /^npx esbuild handler\.js .*$/m.exec(
      readFileSync("docs/guides/deploy.md", "utf8"),
    );
    await run(full, ["sh", "-c", command]);
    const folder = deploy(join(full, "dist"));
    const event = {
      Records: [{ messageId: "m", body: "b", attributes: { SentTimestamp: "1000" } }],
    };
    const invoke = `const { handler } = await import("./index.mjs");
      for (const _ of [1, 2]) await handler(${JSON.stringify(event)});
      process.exit();`;
    const env = { TABLE_URL: temporaryFolder() };
    const instance = () => run(folder, ["node", "--input-type=module", "-e", invoke], env);
    await Promise.all([instance(), instance()]);
    const row = { message_id: "m", sent: "1970-01-01T00:00:01.000000Z", body: "b" };
    expect(await rowsOf(await Table.open(env.TABLE_URL))).toEqual([row, row, row, row]);
  });
});

describe("a lean install", () => {
  async function megabytesOf(project) {
    return (parseInt((await run(project, ["du", "-sk", "node_modules"])).stdout) * 1024) / 1e6;
  }

  test("has one store in at most 100 MB, and says how to add each other part", async () => {
    expect(await megabytesOf(lean)).toBeLessThanOrEqual(100);
    expect(await reportOf(lean, "main.js")).toEqual(LEAN);
    const { stdout } = await run(lean, [
      "npx",
      "varve",
      "create",
      "t",
      "--schema",
      "id int",
      "--format",
      "jsonl",
    ]);
    expect(JSON.parse(stdout)).toMatchObject({ version: 0 });
  });

  test.each(["azure", "gcs"])("is as small for %s", async (store) => {
    const project = join(root, store);
    expect(await megabytesOf(project)).toBeLessThanOrEqual(100);
    const aws = expect.stringMatching(/^npm install @aws-sdk\//);
    expect(await reportOf(project, "main.js")).toEqual({
      ...LEAN,
      s3: aws,
      glue: aws,
      [store]: "STORAGE_DENIED",
    });
  });

  test("is bundled without the parts that it lacks", async () => {
    expect(await reportOf(...(await bundle(lean, "main.js", "esm")))).toEqual(LEAN);
    expect(await reportOf(...(await bundleWithWebpack(lean)))).toEqual(LEAN);
  });

  test("runs the HTTP collector by the steps of its Dockerfile", async () => {
    const { folder, entrypoint } = await buildImage(lean, join(root, "stage"));
    expect(await megabytesOf(folder)).toBeLessThanOrEqual(100);
    await collectOneEvent(folder, entrypoint.slice(1));
  });
});
