/**
 * Fetches what a query needs of files in object storage into memory files. DuckDB decodes those at a
 * fraction of the cost of a stream, and orders its joins by their statistics.
 */
import type { Folder } from "#storage";
import type { DataFile } from "../../format/data-file.js";
import { openDataFile } from "../../format/file-formats.js";
import { ParquetFile } from "../../parquet/parquet-file.js";
import { mapConcurrently, mapOrdered } from "../../runtime/concurrency.js";
import type { LongCallOptions } from "../../runtime/progress.js";
import type { MemoryFile, MemoryFiles } from "../duckdb/memory-files.js";
import { matchingGroups, SMALL_READ, storedNames, type Scan } from "./file-needs.js";
import { howToRead, type InPlace } from "./in-place.js";
import { ParquetExtract } from "./parquet-extract.js";

const FILES_OPENED_AHEAD = 8;
const STEPS_AT_ONCE = 8;

/** Top-level columns and row groups of a file. */
interface Part {
  readonly names: readonly string[];
  readonly groups: readonly number[];
}

/** What a scan needs of one file. */
interface Need extends Part {
  readonly reader: ParquetFile;
  readonly how: Omit<InPlace, "path">;
  readonly isLookUp: boolean;
}

interface Copy extends Part {
  readonly target: MemoryFile;
}

/** A copy, and the steps that it still needs. */
interface Planned {
  readonly copy: Copy;
  readonly steps: readonly Step[];
}

type Step = () => Promise<unknown>;

/** The copies of one query. A table that it names twice shares them, where they hold enough. */
export class FetchedFiles {
  /** By folder and path, because two stores can hold different files under one URL. */
  readonly #copies = new Map<Folder, Map<string, Copy[]>>();

  constructor(
    private readonly memory: MemoryFiles,
    private readonly options: LongCallOptions,
  ) {}

  /** Returns the copies, and the files that are left for Varve to stream. */
  async fetch(
    scan: Scan,
    files: readonly DataFile[],
  ): Promise<{ fetched: InPlace[]; left: DataFile[] }> {
    const done = new Map<DataFile, InPlace | undefined>();
    const finish = (file: DataFile, found?: InPlace) => {
      const { size } = done.set(file, found);
      this.options.onProgress?.({
        phase: "scanning",
        unit: "files",
        done: size,
        total: files.length,
      });
    };
    await mapConcurrently(this.#steps(scan, files, finish), STEPS_AT_ONCE, (step) => step());
    return {
      fetched: files.flatMap((file) => done.get(file) ?? []),
      left: files.filter((file) => !done.has(file)),
    };
  }

  async *#steps(
    scan: Scan,
    files: readonly DataFile[],
    finish: (file: DataFile, found?: InPlace) => void,
  ): AsyncGenerator<Step> {
    const { signal } = this.options;
    const { folder } = scan.view;
    const copies = this.#copies.get(folder) ?? new Map<string, Copy[]>();
    this.#copies.set(folder, copies);
    // A file that is left gets opened twice, so the search ends when several in a row are.
    let patience = FILES_OPENED_AHEAD;
    const mayCopy = ({ path, format }: DataFile) =>
      format === "parquet" &&
      folder.localPath(path) === undefined &&
      (copies.has(path) || (patience > 0 && this.memory.hasRoom));
    function* candidates(): Generator<DataFile> {
      for (const file of files) if (mayCopy(file)) yield file;
    }
    const needs = mapOrdered(candidates(), FILES_OPENED_AHEAD, (file) =>
      needOf(scan, file, signal),
    );
    for await (const need of needs) {
      if (need?.groups.length === 0) {
        finish(need.how.file);
        continue;
      }
      const planned = need && (shared(need, copies.get(need.how.file.path)) ?? this.#create(need));
      patience = planned ? FILES_OPENED_AHEAD : patience - 1;
      if (!planned) continue;
      const { copy, steps } = planned;
      const found = inPlace(need, copy);
      let running = steps.length;
      if (running === 0) finish(found.file, found);
      yield* steps.map((step) => async () => {
        if (copy.target.isWhole) await step();
        if (--running > 0) return;
        if (!copy.target.isWhole) return copy.target.close();
        copies.set(found.file.path, [...(copies.get(found.file.path) ?? []), copy]);
        finish(found.file, found);
      });
    }
  }

  #create({ reader, names, groups, isLookUp }: Need): Planned | undefined {
    const extract = new ParquetExtract(reader, new Set(names), groups);
    if (isLookUp && extract.size > SMALL_READ) return undefined;
    const target = this.memory.create(extract.size);
    if (!target) return undefined;
    return { copy: { names, groups, target }, steps: extract.steps(target, this.options.signal) };
  }
}

function shared({ names, groups }: Part, copies: readonly Copy[] = []): Planned | undefined {
  const covers = <T>(all: readonly T[], some: readonly T[]) =>
    new Set([...all, ...some]).size === new Set(all).size;
  const copy = copies.find((each) => covers(each.names, names) && covers(each.groups, groups));
  return copy && { copy, steps: [] };
}

function inPlace({ how, reader }: Need, { names, groups, target }: Copy): InPlace {
  const rowGroups = groups.map((group) => reader.rowGroups[group]);
  return { ...how, key: how.key + JSON.stringify(names), path: target.path, rowGroups };
}

/** Returns undefined if DuckDB cannot read the file, or would have no column to read. */
async function needOf(
  scan: Scan,
  file: DataFile,
  signal: AbortSignal | undefined,
): Promise<Need | undefined> {
  const { folder, state } = scan.view;
  const reader = await openDataFile(folder, file, { signal });
  const how = howToRead(state, file, reader, scan.fields);
  if (!how || !(reader instanceof ParquetFile)) return undefined;
  const names = storedNames(how.origins);
  if (names.length === 0) return undefined;
  return { reader, how, names, ...matchingGroups(scan, file, reader) };
}
