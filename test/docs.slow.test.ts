import { existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { FENCE, PAGES, pagesWith, runShell, runTypeScript, textOf } from "./support/doc-pages.js";

describe("the examples run", () => {
  test.each(pagesWith("ts"))("TypeScript in %s", async (page) => {
    await expect(runTypeScript(page)).resolves.toMatchObject({ stderr: "" });
  });

  test.each(pagesWith("sh"))("shell in %s, with the output that is shown", async (page) => {
    const { printed, shown } = await runShell(page);
    expect(printed).toEqual(shown);
  });
});

const proseOf = (page) => textOf(page).replaceAll(FENCE, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = path === "" ? page : join(dirname(page), path);
  return existsSync(target) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test("every link leads to a file, and to a heading if it names one", () => {
  const broken = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/(?:\]\(|src=")(?!https?:)([^)"\s]+)/g)]
      .filter(([, link]) => !leadsSomewhere(page, link))
      .map(([, link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test("the contents list every page", () => {
  const contents = textOf("docs/README.md");
  const topics = PAGES.filter((page) => page.startsWith("docs/") && page !== "docs/README.md");
  expect(topics.filter((page) => !contents.includes(`(${relative("docs", page)})`))).toEqual([]);
});
