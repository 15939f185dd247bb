import { createHash, randomUUID } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runTasks } from "./processes.js";

/** The folder that a run works in. Inputs and tables are made once, and kept for later workloads. */
export class Workspace {
  #root;
  #scale;
  #profile;

  constructor(root, { scale, profile }) {
    this.#root = root;
    this.#scale = scale;
    this.#profile = profile;
    this.clearScratch();
  }

  /** A size at the run's scale. */
  scaled(size, least = 1) {
    return Math.max(least, Math.round(size * this.#scale));
  }

  /** A path that nothing has yet, and that is cleared after each run. */
  scratch() {
    return join(this.#root, "scratch", randomUUID());
  }

  clearScratch() {
    rmSync(join(this.#root, "scratch"), { recursive: true, force: true });
    mkdirSync(join(this.#root, "scratch"), { recursive: true });
  }

  /** Runs one untimed task. */
  run(side, task, parameters) {
    return runTasks(side, [{ task, ...parameters }]);
  }

  /** Runs tasks whose figures count. */
  measure(side, tasks, onStart) {
    const nodeFlags = this.#profile ? ["--cpu-prof", `--cpu-prof-dir=${this.#profile}`] : [];
    // A profile is of the first, cold run.
    if (this.#profile) tasks = tasks.map((task) => ({ ...task, repeats: 0 }));
    return runTasks(side, tasks, { nodeFlags, onStart });
  }

  /** The path of what `make(path)` makes, which it is asked to do once for each `key`. */
  async once(key, make) {
    const name = createHash("sha256").update(JSON.stringify(key)).digest("hex").slice(0, 16);
    const path = join(this.#root, name);
    if (existsSync(path)) return path;
    const unfinished = this.scratch();
    await make(unfinished);
    renameSync(unfinished, path);
    return path;
  }

  /** Events for a task. Varve makes them from the range, and the peer reads them from a file. */
  async input(side, range) {
    if (side === "varve") return { range };
    const write = (path) => this.run("varve", "writeInput", { path, range });
    return { path: await this.once(range, write) };
  }

  /** Makes a table of events at `table`, as `side` writes it. */
  async build(side, table, { rows, data, commits = 1, ...options }) {
    await this.run(side, "build", {
      table,
      input: await this.input(side, { rows, data }),
      commits,
      ...options,
    });
    return table;
  }

  /** A Delta table of events that must not be changed. */
  events(side, shape) {
    return this.once([side, shape], (table) => this.build(side, table, shape));
  }

  /** A table to change. No writer changes a file in place, so links serve as copies. */
  copy(source, target = this.scratch()) {
    mkdirSync(target);
    for (const entry of readdirSync(source, { withFileTypes: true })) {
      const paths = [join(source, entry.name), join(target, entry.name)];
      if (entry.isDirectory()) this.copy(...paths);
      else linkSync(...paths);
    }
    return target;
  }
}
