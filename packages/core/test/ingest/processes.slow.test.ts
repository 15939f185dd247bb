import { afterAll, beforeAll, describe, test } from "@jest/globals";
import { startAzurite } from "../../../storage/test/support/azurite.js";
import { FLAVOURS, temporaryFolder } from "../support/tables.js";
import { killWriters, raceAppends, raceChanges } from "./processes.js";
import { FORMATS } from "./support.js";

const onDisk = () => ({ url: temporaryFolder() });

describe.each(FORMATS)("%s on local disk", (_, format) => {
  test("racing appends all land, and a reader sees only whole commits", () =>
    raceAppends(onDisk(), format, { writers: 4, count: 8, parts: 2 }));

  test("kill -9 leaves the acknowledged rows, and at most the batch in flight", () =>
    killWriters(onDisk(), format, { rounds: 2, seed: 1 }));
});

test.each(FLAVOURS)("racing upserts and updates are serializable on %s", (_, format) =>
  raceChanges(onDisk(), format, { writers: 3, count: 5, seed: 1 }),
);

describe("on Azurite", () => {
  let azurite;
  beforeAll(async () => (azurite = await startAzurite()));
  afterAll(() => azurite.stop());

  test("racing appends all land", () =>
    raceAppends({ url: azurite.url("t"), storage: azurite.storage }, {}, { writers: 3, count: 8 }));
});
