/**
 * What Varve uses of a Parquet footer. Bloom filters are left out, so a row group that is copied
 * under a new footer never points at one.
 */
import type { ByteRange } from "#storage";

export const MAGIC = Uint8Array.from("PAR1", (letter) => letter.charCodeAt(0));
/** The footer's length and the magic, which end every file. */
export const TRAILER_BYTES = 8;

export const PHYSICAL = {
  boolean: 0,
  int32: 1,
  int64: 2,
  int96: 3,
  float: 4,
  double: 5,
  bytes: 6,
  fixed: 7,
} as const;

export const REPETITION = { required: 0, optional: 1, repeated: 2 } as const;

/** Parquet's legacy ConvertedType annotations, which new writers still add for old readers. */
export const CONVERTED = {
  utf8: 0,
  map: 1,
  mapKeyValue: 2,
  list: 3,
  enum: 4,
  decimal: 5,
  date: 6,
  timeMillis: 7,
  timeMicros: 8,
  timestampMillis: 9,
  timestampMicros: 10,
  uint8: 11,
  uint16: 12,
  uint32: 13,
  uint64: 14,
  int8: 15,
  int16: 16,
  json: 19,
} as const;

/** The members of the LogicalType union. */
export const LOGICAL = {
  string: "field_1",
  map: "field_2",
  list: "field_3",
  enum: "field_4",
  decimal: "field_5",
  date: "field_6",
  time: "field_7",
  timestamp: "field_8",
  integer: "field_10",
  unknown: "field_11",
  json: "field_12",
  uuid: "field_14",
  float16: "field_15",
  variant: "field_16",
  geometry: "field_17",
  geography: "field_18",
} as const;

/** A Thrift struct, keyed by the field numbers of parquet.thrift. */
export type Thrift = Readonly<Record<`field_${number}`, unknown>>;

export interface SchemaElement {
  readonly name: string;
  /** The physical type. A group has none. */
  readonly physical?: number;
  readonly length?: number;
  readonly repetition?: number;
  readonly childCount?: number;
  readonly converted?: number;
  readonly scale?: number;
  readonly precision?: number;
  readonly id?: number;
  readonly logical?: Thrift;
}

/** Bounds are plain-encoded, and in the order of the column's logical type. */
export interface ChunkStatistics {
  readonly min?: Uint8Array;
  readonly max?: Uint8Array;
  readonly nullCount?: number;
  readonly nanCount?: number;
  /** Whether these are the deprecated `min` and `max`, which compare every type as signed. */
  readonly signedOrder?: boolean;
}

export interface Chunk {
  readonly codec: number;
  readonly encodings: readonly number[];
  readonly valueCount: number;
  /** Where the first page lies in the file. */
  readonly start: number;
  readonly size: number;
  /** The bytes before the first data page. */
  readonly dictionarySize: number;
  readonly uncompressedSize: number;
  readonly statistics?: ChunkStatistics;
  /** Where the two parts of the page index lie in the file. */
  readonly offsetIndex?: ByteRange;
  readonly columnIndex?: ByteRange;
}

export interface RowGroup {
  readonly rowCount: number;
  /** One for each leaf of the schema. */
  readonly chunks: readonly Chunk[];
}

export interface Footer {
  /** The schema's nodes in depth-first order, starting with the root. */
  readonly elements: readonly SchemaElement[];
  readonly groups: readonly RowGroup[];
  readonly metadata?: ReadonlyMap<string, string>;
  readonly createdBy?: string;
}
