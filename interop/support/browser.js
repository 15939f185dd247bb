import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** Starts the Chromium that `VARVE_CHROMIUM` names, or the one on the PATH. */
export function launchBrowser() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    NAMES.map((name) => join(folder, name)),
  );
  const executablePath = process.env.VARVE_CHROMIUM || onPath.find((path) => existsSync(path));
  if (!executablePath) {
    throw new Error(
      "This test needs Chromium. Install it (apt-get install chromium), or set VARVE_CHROMIUM.",
    );
  }
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({
    executablePath,
    args: ["--no-first-run", ...quiet.map((name) => `--disable-${name}`)],
  });
}
