/** The steps of a program that looks after the table. */
import { check, type Write } from "../model.js";
import type { Step } from "./client.js";

export const optimize: Step = async (client, table) => {
  const write: Write = {
    name: "optimize",
    apply: () => ({}),
    maySkip: () => true,
    commitsOften: true,
  };
  await client.write(write, (options) => table.optimize(options));
};

export const vacuum: Step = async ({ simulation }, table) => {
  simulation.trace.note("starts vacuum");
  await table.vacuum();
  simulation.trace.count("checks", "vacuums");
};

export const shortVacuum: Step = async ({ simulation }, table) => {
  const { random, trace } = simulation;
  const retainMs = random.pick([0, 0, 2000]);
  const retainLogMs = random.chance(0.7) ? retainMs : undefined;
  trace.note(`starts vacuum with retainMs ${retainMs} and retainLogMs ${retainLogMs}`);
  simulation.hasShortVacuum = true;
  await table.vacuum({ retainMs, retainLogMs, allowShortRetention: true });
  trace.count("checks", "vacuums");
};

export const restore: Step = async (client, table) => {
  const { model, random } = client.simulation;
  const target = random.pick(model.timeline.slice(-4));
  const write: Write = {
    name: `restore of version ${target.version}`,
    apply: () => target,
    maySkip: ({ rows }) => rows.length === target.rows.length,
  };
  await client.write(
    write,
    (options) => table.restore({ ...options, version: target.version }),
    "VERSION_NOT_FOUND",
  );
};

export const publish: Step = async ({ simulation }, table) => {
  const latest = simulation.model.head.version;
  simulation.trace.note("starts publish");
  await table.publish();
  simulation.trace.count("checks", "publications");
  const shown = simulation.publishedVersion ?? 0;
  check(shown >= latest, `publish resolved, but shows version ${shown} and not ${latest}.`);
};
