/** One table, the storage and catalog that hold it, and the model that it is checked against. */
import { icebergLog } from "./commit-logs.js";
import { check, checkRows, Model, Violation, type Row, type Write } from "./model.js";
import type { TableKind } from "./table-kinds.js";
import { RestCatalog, Table, type VarveError } from "./varve.js";
import { enter } from "./world/globals.js";
import { Network } from "./world/network.js";
import { Random } from "./world/random.js";
import { CATALOG_URL, RestServer } from "./world/rest-server.js";
import { Scheduler, type Process } from "./world/scheduler.js";
import { SimulatedStore, type CommitWatcher } from "./world/store.js";
import { Trace, type Counts } from "./world/trace.js";

const FOLDER = "table";
const PUBLISHED_FOLDER = `${FOLDER}/_varve/iceberg`;
const KEYS = 12;

export class Simulation {
  readonly scheduler = new Scheduler();
  readonly model = new Model();
  readonly random: Random;
  readonly trace: Trace;
  readonly network: Network;
  /** The write that each process is making, to which any commit that it sends belongs. */
  readonly writes = new Map<Process, Write>();
  /** The Delta version that the published Iceberg table shows. */
  publishedVersion: number | undefined;
  /** Set once a vacuum may have deleted files that a running call still needs. */
  hasShortVacuum = false;
  readonly #storage: SimulatedStore;
  readonly #server: RestServer;
  #serials = 0;

  constructor(
    readonly kind: TableKind,
    seed: number,
    counts: Counts,
    printTrace: boolean,
  ) {
    const { scheduler } = this;
    const random = (this.random = new Random(seed));
    this.trace = new Trace(scheduler, counts, printTrace);
    this.network = new Network(scheduler, random, this.trace);
    const watcher = this.#commitWatcher();
    this.#storage = new SimulatedStore(this.network, random, watcher);
    this.#server = new RestServer(this.network, random, watcher, kind.catalog?.view);
    enter({ scheduler, random, fetch: (url, request) => this.#server.fetch(url, request) });
  }

  async create(): Promise<void> {
    const storage = this.#storage;
    this.writes.set(this.scheduler.system, { name: "create", apply: () => ({}) });
    const partitionBy = this.random.chance(0.1) ? ["key"] : [];
    const options = { ...this.kind.options(this.random), partitionBy };
    this.trace.note(`creates ${JSON.stringify(options)}`);
    await Table.create(`memory://${FOLDER}`, {
      ...options,
      schema: "key int, serial int",
      storage,
    });
    if (!this.kind.catalog) return;
    const first = await storage.get(`${FOLDER}/metadata/v1.metadata.json`);
    await storage.delete([first!.meta.path, `${FOLDER}/metadata/version-hint.text`]);
    this.#server.register(Buffer.from(first!.bytes).toString());
  }

  open(): Promise<Table<Row>> {
    const storage = this.#storage;
    const onWarning = ({ message }: VarveError) => this.trace.note(`warns: ${message}`);
    const access = { user: "simulator", onWarning };
    if (!this.kind.catalog) return Table.open(`memory://${FOLDER}`, { ...access, storage });
    return new RestCatalog(CATALOG_URL, { storage }).openTable("space", FOLDER, access);
  }

  /** A few rows with different keys. There are few keys, so that writers often meet. */
  newRows(): Row[] {
    const first = this.newKey();
    return Array.from({ length: 1 + this.random.below(3) }, (_, index) => ({
      key: (first + index) % KEYS,
      serial: ++this.#serials,
    }));
  }

  newKey(): number {
    return this.random.below(KEYS);
  }

  /** Opens the table afresh with time standing still, and compares all of it with the model. */
  async audit(): Promise<void> {
    await this.scheduler.sleep(0, this.scheduler.system);
    const { model, publishedVersion } = this;
    this.trace.count("checks", "audits");
    await auditRows(`The table at version ${model.head.version}`, this.open(), model.head.rows);
    if (publishedVersion === undefined) return;
    const published = Table.open<Row>(`memory://${PUBLISHED_FOLDER}`, { storage: this.#storage });
    const { rows } = model.at(publishedVersion);
    await auditRows(`The publication of version ${publishedVersion}`, published, rows);
  }

  #commitWatcher(): CommitWatcher {
    const tableLog = this.kind.log(FOLDER);
    const publishedLog = icebergLog(PUBLISHED_FOLDER);
    return () => {
      const write = this.writes.get(this.scheduler.current);
      return (path, text) => {
        try {
          const published = publishedLog(path, text)?.summary?.["varve.published.delta-version"];
          if (published !== undefined) this.#onPublished(Number(published));
          const landing = tableLog(path, text);
          if (!landing) return;
          this.trace.note(`version ${landing.version} is ${write?.name}`);
          this.trace.count("checks", "commits");
          this.model.land(write, landing);
        } catch (error) {
          this.scheduler.fail(error);
        }
      };
    };
  }

  #onPublished(version: number): void {
    const before = this.publishedVersion ?? 0;
    check(version >= before, `The publication went back from version ${before} to ${version}.`);
    this.publishedVersion = version;
  }
}

async function auditRows(what: string, table: Promise<Table<Row>>, expected: readonly Row[]) {
  let rows: Row[];
  try {
    rows = await (await table).scan().toArray();
  } catch (cause) {
    throw new Violation(`${what} cannot be read: ${(cause as Error).message}`, { cause });
  }
  checkRows(what, rows, expected);
}
