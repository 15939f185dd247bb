/** Who does what in a run. The seed chooses the mix, so that each run stresses something else. */
import { Client, type Step } from "./actors/client.js";
import { optimize, publish, restore, shortVacuum, vacuum } from "./actors/maintainer.js";
import { Follower, scan } from "./actors/reader.js";
import { append, writerSteps } from "./actors/writer.js";
import type { Simulation } from "./simulation.js";

const DAY_MS = 86_400_000;
const AUDIT_CHANCE = 0.04;

interface Actor {
  readonly client: Client;
  readonly steps: readonly Step[];
  readonly stepsPerDay: number;
}

export async function runWorkload(simulation: Simulation): Promise<void> {
  const { random, scheduler, network, kind } = simulation;
  await simulation.create();
  const actors: Actor[] = [];
  const add = (name: string, stepsPerDay: number, steps: Step[]) =>
    actors.push({ client: new Client(simulation, name), steps, stepsPerDay });

  const writes = [
    append,
    ...Object.values(writerSteps(simulation)).filter(() => random.chance(0.6)),
  ];
  for (let writers = 2 + random.below(3); writers > 0; writers--)
    add(`writer-${writers}`, 5, writes);
  const chores = [optimize];
  if (kind.can.includes("vacuum")) {
    chores.push(...(random.chance(0.7) ? [shortVacuum, shortVacuum] : [vacuum]));
  }
  if (kind.can.includes("restore") && random.chance(0.4)) chores.push(restore);
  if (kind.can.includes("publish") && random.chance(0.5)) chores.push(publish);
  add("maintainer-1", 3, chores);
  add("maintainer-2", 3, chores);
  add("reader", 2, [scan]);
  const consumers = Array.from({ length: random.below(3) }, (_, index) => `consumer-${index + 1}`);
  const consuming = consumers.map((name) => new Follower(simulation, name).consume);
  consumers.forEach((name, index) => add(name, 3, [consuming[index]]));

  // After the night, handles are stale, leases have run out, and vacuum may delete orphans.
  for (let day = 0; day < 2; day++) {
    network.isFaulty = true;
    await Promise.all(actors.map((actor) => work(simulation, actor)));
    await scheduler.sleep(random.pick([2, 8]) * DAY_MS, scheduler.system);
    await simulation.audit();
  }

  // Once the faults end, everything must work again.
  network.isFaulty = false;
  const last = [append, ...consuming, ...(kind.can.includes("vacuum") ? [shortVacuum] : [])];
  for (const step of last) await actors[0].client.run(step, 1);
  await simulation.audit();
}

async function work(simulation: Simulation, { client, steps, stepsPerDay }: Actor): Promise<void> {
  const { random } = simulation;
  for (let done = 0; done < stepsPerDay; done++) {
    await client.run(random.pick(steps), random.duration(10, 20_000 / stepsPerDay));
    if (random.chance(AUDIT_CHANCE)) await simulation.audit();
  }
}
