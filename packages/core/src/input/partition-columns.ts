import { withColumn } from "../columns/batch.js";
import { valueReader } from "../columns/js/value-reader.js";
import { constantColumn } from "../columns/scalars.js";
import { folderValues, partitionType, partitionValue } from "../data-files/hive-partitions.js";
import { ColumnInput } from "../engine/write-input.js";
import { field, STRING } from "../schema/data-types.js";
import { findField } from "../schema/lookup.js";
import type { Field, Schema } from "../schema/types.js";
import type { InferredType } from "./inferred-type.js";
import type { InputFile } from "./input-file.js";
import type { ReadOptions } from "./options.js";
import { isSkipped, type RowBlock } from "./reader.js";

/** The columns that `name=value` folders add to the rows of the files in them. */
export class PartitionColumns {
  /** Every value of each column, by its name in lower case. */
  readonly #texts = new Map<string, Set<string | null>>();

  constructor(private readonly options: ReadOptions) {}

  add(file: InputFile): void {
    for (const [name, text] of this.#valuesOf(file)) {
      const key = name.toLowerCase();
      this.#texts.set(key, (this.#texts.get(key) ?? new Set()).add(text));
    }
  }

  /** Call after the file's own columns are inferred, since those keep their types. */
  infer(file: InputFile, inferred: InferredType): void {
    for (const [name] of this.#valuesOf(file)) {
      inferred.mention(name);
      if (inferred.hasMember(name)) continue;
      inferred.member(name).addDeclared(partitionType([...this.#textsOf(name)]));
    }
  }

  /**
   * Gives a function that adds the file's columns to its rows. A column that the table lacks is
   * added too, so that the write refuses it, unless it has one value and so tells no rows apart.
   */
  adder(file: InputFile, schema: Schema): (data: RowBlock["data"]) => RowBlock["data"] {
    const constants = this.#valuesOf(file)
      .filter(([name]) => findField(schema, name) ?? this.#textsOf(name).size > 1)
      .map(([name, text]) => {
        const column = findField(schema, name) ?? field(name, STRING);
        return { column, value: partitionValue(column, text, file.name) };
      });
    return (data) => {
      for (const { column, value } of constants) {
        const repeated = (length: number) => constantColumn(column.type, value, length);
        if (Array.isArray(data)) {
          data = withValue(data, column, value === null ? null : valueReader(repeated(1))(0));
        } else if (!findField(data.batch.fields, column.name)) {
          data = new ColumnInput(withColumn(data.batch, column, repeated(data.batch.length)));
        }
      }
      return data;
    };
  }

  #valuesOf({ partitionPath }: InputFile) {
    return folderValues(partitionPath).filter(([name]) => !isSkipped(name, this.options));
  }

  #textsOf(name: string): Set<string | null> {
    return this.#texts.get(name.toLowerCase())!;
  }
}

function withValue(rows: Record<string, unknown>[], { name }: Field, value: unknown) {
  const isIt = (key: string) => key.toLowerCase() === name.toLowerCase();
  return rows.map((row) => (Object.keys(row).some(isIt) ? row : { ...row, [name]: value }));
}
