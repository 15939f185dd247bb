/** What a write did. */
export interface WriteMetrics {
  rowsInserted: number;
  rowsUpdated: number;
  rowsDeleted: number;
  /** Rows that an update matched but that already held its values. They are left alone. */
  rowsUnchanged: number;
  /** Rows written again only because their file was rewritten. */
  rowsCopied: number;
  filesAdded: number;
  filesRemoved: number;
  /** Files that stay, with more of their rows marked as deleted. */
  filesMasked: number;
  changeFilesAdded: number;
  bytesAdded: number;
  bytesRemoved: number;
}

export function noMetrics(): WriteMetrics {
  return {
    rowsInserted: 0,
    rowsUpdated: 0,
    rowsDeleted: 0,
    rowsUnchanged: 0,
    rowsCopied: 0,
    filesAdded: 0,
    filesRemoved: 0,
    filesMasked: 0,
    changeFilesAdded: 0,
    bytesAdded: 0,
    bytesRemoved: 0,
  };
}

/** The metrics under the names that Spark gives them in the history of that operation. */
export function historyMetrics(operation: string, metrics: WriteMetrics): Record<string, number> {
  const { rowsInserted, rowsUpdated, rowsDeleted, rowsCopied, filesAdded, filesRemoved } = metrics;
  const numOutputRows = rowsInserted + rowsUpdated + rowsCopied;
  if (numOutputRows + rowsDeleted + filesAdded + filesRemoved === 0) return {};
  if (operation === "MERGE") {
    return {
      numOutputRows,
      numTargetRowsInserted: rowsInserted,
      numTargetRowsUpdated: rowsUpdated,
      numTargetRowsDeleted: rowsDeleted,
      numTargetRowsCopied: rowsCopied,
      numTargetFilesAdded: filesAdded,
      numTargetFilesRemoved: filesRemoved,
      numTargetDeletionVectorsAdded: metrics.filesMasked,
      numTargetChangeFilesAdded: metrics.changeFilesAdded,
    };
  }
  const written = { numFiles: filesAdded, numOutputRows, numOutputBytes: metrics.bytesAdded };
  if (numOutputRows === rowsInserted && rowsDeleted + filesRemoved === 0) return written;
  return {
    ...written,
    numUpdatedRows: rowsUpdated,
    numDeletedRows: rowsDeleted,
    numCopiedRows: rowsCopied,
    numAddedFiles: filesAdded,
    numRemovedFiles: filesRemoved,
    numRemovedBytes: metrics.bytesRemoved,
    numDeletionVectorsAdded: metrics.filesMasked,
    numAddedChangeFiles: metrics.changeFilesAdded,
  };
}
