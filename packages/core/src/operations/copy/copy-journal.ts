/**
 * Records which files a copy has written and verified but not yet committed, so that the next run
 * can take them over. There is one record for each source file, in the form of a staged message.
 */
import { isVarveError } from "#errors";
import { fromUtf8, toUtf8, type Folder, type RequestOptions } from "#storage";
import { UNCOMMITTED_FILE_AGE_MS } from "../../engine/commit.js";
import type { TableView } from "../../engine/deleted-rows.js";
import type { WrittenFile } from "../../format/data-file.js";
import { OWN_FOLDER } from "../../format/table-maintenance.js";
import { collect } from "../../runtime/concurrency.js";
import { rulesFingerprint } from "../new-rows.js";
import { decodeStaged, encodeStaged, type Staged, type StagedFiles } from "../staged-files.js";

const FOLDER = `${OWN_FOLDER}copy/`;
/** Older files are written again, as they might not be committed before vacuum may delete them. */
const MAX_AGE_MS = UNCOMMITTED_FILE_AGE_MS / 2;

/** The buckets of some catalogs take only the format's own files. A copy there cannot resume. */
function unlessDenied(error: unknown): undefined {
  if (!isVarveError(error, "STORAGE_DENIED")) throw error;
}

async function recordPaths(folder: Folder, options: RequestOptions): Promise<string[]> {
  const records = await collect(folder.list(FOLDER, options)).catch(unlessDenied);
  return records?.map(({ path }) => path) ?? [];
}

export async function clearJournal(folder: Folder, options: RequestOptions = {}): Promise<void> {
  const paths = await recordPaths(folder, options);
  if (paths.length > 0) await folder.delete(paths, options);
}

export class CopyJournal {
  /** What a record must agree with, for its files to be right for this run. */
  readonly #terms: Omit<Staged, "files">;
  #paths: Promise<Set<string>> | undefined;

  constructor(
    readonly target: TableView,
    source: TableView,
    readonly options: RequestOptions,
  ) {
    this.#terms = {
      tableId: source.state.tableId,
      version: target.state.version,
      rules: rulesFingerprint(source.state) + rulesFingerprint(target.state),
      ...{ columns: [], layout: [], partitionBy: [] },
    };
  }

  async find(tag: string): Promise<readonly WrittenFile[] | undefined> {
    const { folder } = this.target;
    this.#paths ??= recordPaths(folder, this.options).then((paths) => new Set(paths));
    if (!(await this.#paths).has(pathOf(tag))) return undefined;
    const stored = await folder.get(pathOf(tag), this.options);
    const record = stored && decode(stored.bytes);
    const { tableId, version, rules } = this.#terms;
    const applies =
      record?.tableId === tableId &&
      record.version === version &&
      record.rules === rules &&
      record.files.every(({ createdAt }) => createdAt > Date.now() - MAX_AGE_MS);
    return applies ? record.files : undefined;
  }

  async save(tag: string, files: readonly WrittenFile[]): Promise<void> {
    const bytes = toUtf8(JSON.stringify(encodeStaged({ ...this.#terms, files })));
    await this.target.folder.put(pathOf(tag), bytes).catch(unlessDenied);
  }
}

const pathOf = (tag: string) => `${FOLDER}${tag}.json`;

function decode(bytes: Uint8Array): Staged | undefined {
  try {
    return decodeStaged(JSON.parse(fromUtf8(bytes)) as StagedFiles);
  } catch {
    // A record that cannot be read only means that its file is copied again.
    return undefined;
  }
}
