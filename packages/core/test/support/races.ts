/** Runs `action` just before the next commit's file is stored in a memory table's store. */
export function beforeNextCommit(table, action) {
  beforeCommits(table, [action]);
}

/** Makes each of the next attempts to commit lose a race to one of `actions`, in turn. */
export function beforeCommits({ storage }, actions) {
  const putIfAbsent = storage.putIfAbsent;
  const waiting = [...actions];
  storage.putIfAbsent = async function race(path, ...rest) {
    if (path.endsWith(".json")) {
      storage.putIfAbsent = putIfAbsent;
      await waiting.shift()();
      if (waiting.length > 0) storage.putIfAbsent = race;
    }
    return putIfAbsent.call(storage, path, ...rest);
  };
}
