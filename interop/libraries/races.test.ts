import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import {
  killWriters,
  raceAppends,
  raceChanges,
} from "../../packages/core/test/ingest/processes.js";
import { FORMATS } from "../../packages/core/test/ingest/support.js";
import { FLAVOURS, temporaryFolder } from "../../packages/core/test/support/tables.js";
import { startAzurite } from "../../packages/storage/test/support/azurite.js";
import { startMinio } from "../support/minio.js";
import { startPython } from "../support/python.js";

const FULL = { writers: 16, count: 50 };
/** Races against a server run small, unless VARVE_FULL_RACES is set. */
const SLOW = process.env.VARVE_FULL_RACES ? FULL : { writers: 4, count: 20 };
const LIMIT_MS = 900_000;

const startDisk = async () => ({ url: () => temporaryFolder(), stop() {} });

function deltaRsOptions({ env, account }) {
  if (!account) return env ?? {};
  const { accountName: account_name, accountKey: account_key, endpoint } = account;
  // Azurite ignores where a listing should start, which delta-rs allows for only in emulator mode.
  return { account_name, account_key, endpoint, allow_http: "true", use_emulator: "true" };
}

let python;
beforeAll(async () => (python = await startPython()), LIMIT_MS);
afterAll(() => python?.close());

describe.each([
  ["local disk", startDisk],
  ["Azurite", startAzurite],
  ["MinIO", startMinio],
])("on %s", (_, start) => {
  const size = start === startDisk ? FULL : SLOW;
  let server;
  beforeAll(async () => (server = await start()), LIMIT_MS);
  afterAll(() => server?.stop());
  const newPlace = () => ({ url: server.url(randomUUID()), storage: server.storage });

  test.each(FORMATS)(
    "racing appends all land on %s",
    (_, format) => raceAppends(newPlace(), format, size),
    LIMIT_MS,
  );

  test(
    "delta-rs is one of the writers, and reads what all of them wrote",
    async () => {
      const place = newPlace();
      const args = { url: place.url, options: deltaRsOptions(server), ...size };
      const code = `
        if "use_emulator" in options:
            os.environ["AZURITE_BLOB_STORAGE_URL"] = options["endpoint"].rsplit("/", 1)[0]
        schema = pa.schema([(name, pa.int32()) for name in ["writer", "batch", "item", "part"]])
        table = DeltaTable(url, storage_options=options)
        patient = deltalake.CommitProperties(max_commit_retries=1000)
        for batch in range(count):
            items = [dict(writer=writers - 1, batch=batch, item=item, part=0) for item in range(3)]
            data = pa.Table.from_pylist(items, schema)
            write_deltalake(table, data, mode="append", commit_properties=patient)`;
      await raceAppends(place, {}, { ...size, peer: () => python.run(code, args) });
      const count = "result = len(delta_rows(url, storage_options=options))";
      expect(await python.run(count, args)).toBe(size.writers * size.count * 3);
    },
    LIMIT_MS,
  );

  test.each(FORMATS)(
    "kill -9 loses and doubles nothing on %s",
    (_, format) => killWriters(newPlace(), format, { rounds: size === FULL ? 5 : 1, seed: 2 }),
    LIMIT_MS,
  );
});

test.each(FLAVOURS)(
  "upserts and updates from 8 processes are serializable on %s",
  (_, format) =>
    raceChanges({ url: temporaryFolder() }, format, { writers: 8, count: 15, seed: 2 }),
  LIMIT_MS,
);
