/** The metastore's Thrift structs for a table, by the field ids of `hive_metastore.thrift`. */
import type { Schema } from "../../schema/types.js";
import { columnsOf, type MetastoreTable, type Parameters } from "../metastore-table.js";
import { Dictionary, List, type Struct, TYPES, type Value } from "./thrift.js";

export const TABLE = {
  name: 1,
  database: 2,
  owner: 3,
  createTime: 4,
  storage: 7,
  partitionKeys: 8,
  parameters: 9,
  type: 12,
};
export const DATABASE = { name: 1, description: 2, location: 3, parameters: 4 };
const STORAGE = {
  columns: 1,
  location: 2,
  inputFormat: 3,
  outputFormat: 4,
  serde: 7,
  parameters: 10,
};
const SERDE = { library: 2, parameters: 3 };

export function dictionary(parameters: Parameters): Dictionary {
  return new Dictionary(Object.entries(parameters));
}

function parametersIn(value: Value | undefined): Parameters {
  return Object.fromEntries((value as Dictionary | undefined)?.entries ?? []) as Parameters;
}

export function readTable(table: Struct): MetastoreTable {
  const storage = (table[TABLE.storage] ?? {}) as Struct;
  return {
    tableType: table[TABLE.type] as string | undefined,
    location: storage[STORAGE.location] as string | undefined,
    parameters: parametersIn(table[TABLE.parameters]),
    serdeParameters: parametersIn(
      (storage[STORAGE.serde] as Struct | undefined)?.[SERDE.parameters],
    ),
  };
}

export function tableStruct(database: string, name: string, table: MetastoreTable): Struct {
  return {
    [TABLE.name]: name,
    [TABLE.database]: database,
    [TABLE.owner]: "varve",
    [TABLE.createTime]: Math.floor(Date.now() / 1000),
    // Spark loads these classes, although neither format is read through them.
    [TABLE.storage]: {
      [STORAGE.location]: table.location,
      [STORAGE.inputFormat]: "org.apache.hadoop.mapred.SequenceFileInputFormat",
      [STORAGE.outputFormat]: "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
      [STORAGE.serde]: {
        [SERDE.library]: "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
        [SERDE.parameters]: dictionary(table.serdeParameters),
      },
      [STORAGE.parameters]: dictionary({}),
    },
    [TABLE.partitionKeys]: new List(TYPES.struct, []),
    [TABLE.parameters]: dictionary(table.parameters),
    [TABLE.type]: table.tableType,
  };
}

export function withColumns(table: Struct, schema: Schema): Struct {
  const columns = columnsOf(schema).map(({ name, type, comment }) => ({
    1: name,
    2: type,
    3: comment,
  }));
  const storage = {
    ...(table[TABLE.storage] as Struct),
    [STORAGE.columns]: new List(TYPES.struct, columns),
  };
  return { ...table, [TABLE.storage]: storage };
}
