/**
 * Tells, from the files that storage creates, which commits have landed and in what order. It uses
 * none of Varve's code, so that the model does not share Varve's mistakes.
 */

/** The table's head moved to `version`. */
export interface Landing {
  readonly version: number;
  readonly rowsAdded: number;
  readonly summary?: Readonly<Record<string, string>>;
}

/** Takes each file that is created. A file that fills a hole below the head is no commit. */
export type CommitLog = (path: string, text: string) => Landing | undefined;

export function deltaLog(folder: string): CommitLog {
  let head = -1;
  return (path, text) => {
    if (path !== `${folder}/_delta_log/${String(head + 1).padStart(20, "0")}.json`)
      return undefined;
    let rowsAdded = 0;
    for (const line of text.split("\n").filter((line) => line.startsWith('{"add"'))) {
      rowsAdded += JSON.parse(JSON.parse(line).add.stats).numRecords;
    }
    return { version: ++head, rowsAdded };
  };
}

export function icebergLog(folder: string): CommitLog {
  let file = 0;
  let head = 0;
  return (path, text) => {
    if (path !== `${folder}/metadata/v${file + 1}.metadata.json`) return undefined;
    file++;
    const { snapshots = [], "current-snapshot-id": id } = JSON.parse(text);
    const current = snapshots.find((each: Record<string, unknown>) => each["snapshot-id"] === id);
    if (!current || current["sequence-number"] === head) return undefined;
    head = current["sequence-number"];
    const { summary } = current;
    return { version: head, rowsAdded: Number(summary["added-records"] ?? 0), summary };
  };
}
