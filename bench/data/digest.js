import { DataType } from "apache-arrow";
import { mix } from "./events.js";

/** The row count, and a checksum of every value that does not depend on the order of the rows. */
export async function digest(batches) {
  let [rows, sum] = [0, 0];
  for await (const batch of batches) {
    const names = batch.schema.names.toSorted();
    const columns = names.map((name) => batch.getChild(name).data[0]);
    const hashes = hashColumns(columns, batch.numRows);
    for (const hash of hashes) sum = (sum + hash) % 2 ** 52;
    rows += batch.numRows;
  }
  return `${rows} rows, checksum ${sum.toString(16)}`;
}

function hashColumns(columns, length) {
  const hashes = new Uint32Array(length);
  for (const data of columns) {
    const add = valueHasher(data);
    for (let row = 0; row < length; row++) {
      const isNull = data.nullCount > 0 && !data.getValid(row);
      hashes[row] = mix((isNull ? hashes[row] ^ 2 : add(hashes[row], row)) + 1);
    }
  }
  return hashes;
}

/** Returns the function that adds a row's value to a hash. */
function valueHasher({ type, values, valueOffsets, offset, stride, children }) {
  const isNested = children.length > 0;
  const parts = isNested
    ? hashColumns(children, children[0].length)
    : new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
  if (DataType.isBool(type)) {
    return (hash, row) => hash ^ ((parts[(offset + row) >> 3] >> ((offset + row) & 7)) & 1);
  }
  const width = isNested ? 1 : stride * values.BYTES_PER_ELEMENT;
  const startOf = (row) => (valueOffsets ? valueOffsets[row] : row * width);
  return (hash, row) => {
    for (let at = startOf(row), end = startOf(row + 1); at < end; at++) {
      hash = Math.imul(hash ^ parts[at], 0x01000193);
    }
    return hash;
  };
}
