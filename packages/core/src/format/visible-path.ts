/**
 * Whether query engines treat `path` as data. They skip names that start with `_` or `.`, except
 * for the partition folders of columns with such names.
 */
export function isVisiblePath(path: string, partitionNames: readonly string[]): boolean {
  const segments = path.split("/");
  return segments.every((segment, index) => {
    if (!/^[_.]/.test(segment)) return true;
    const isFolder = index < segments.length - 1;
    return isFolder && partitionNames.some((name) => segment.startsWith(`${name}=`));
  });
}
