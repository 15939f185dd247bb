import { beforeAll, expect, test } from "@jest/globals";
import { pagesWith, runShell } from "../../test/support/doc-pages.js";
import { installPython } from "../support/install/peers.js";

let python;
beforeAll(async () => void (python = await installPython()), 600_000);

test.each(pagesWith("sh needs-python"))("%s prints what it shows, with Python", async (page) => {
  const { printed, shown } = await runShell(page, { python });
  expect(shown).not.toEqual([]);
  expect(printed).toEqual(shown);
});
