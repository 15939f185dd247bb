import type { Batch, Scalar } from "../../columns/column.js";
import { columnOf, constantColumn } from "../../columns/scalars.js";
import { field, structType } from "../../schema/data-types.js";
import type { Field } from "../../schema/types.js";
import { partitionScalars } from "../files/partition-values.js";
import { statisticsType, structStatistics } from "../files/struct-statistics.js";
import { copyAdd, type Action, type AddAction } from "../log/actions.js";
import { storedName } from "../metadata/schema-json.js";
import type { TableConfig } from "../metadata/table-config.js";
import { jsonToScalar } from "./action-columns.js";
import { ADD_TYPE, REMOVE_FIELD, TABLE_FIELDS, V2_FIELDS } from "./checkpoint-schema.js";

/**
 * Turns actions into the rows of a checkpoint, with the columns that the table's properties ask
 * for.
 */
export class CheckpointBatches {
  readonly fields: readonly Field[];
  readonly isV2: boolean;
  readonly #plain;
  readonly #parsed: { field: Field; of: (add: AddAction) => Scalar }[] = [];

  constructor(config: TableConfig) {
    const { settings, partitionFields } = config;
    this.#plain = structType(
      ADD_TYPE.fields.filter(({ name }) => name !== "stats" || settings.statsAsJson),
    );
    if (settings.statsAsStruct) {
      this.#parsed.push({
        field: field("stats_parsed", statisticsType(config)),
        of: structStatistics(config),
      });
    }
    if (settings.statsAsStruct && partitionFields.length > 0) {
      const fields = partitionFields.map((column) => field(storedName(column), column.type));
      this.#parsed.push({
        field: field("partitionValues_parsed", structType(fields)),
        of: (add) => partitionScalars(partitionFields, add),
      });
    }
    const add = structType([...this.#plain.fields, ...this.#parsed.map((extra) => extra.field)]);
    this.isV2 = settings.v2Checkpoints && config.features.has("v2Checkpoint");
    this.fields = [
      field("add", add),
      REMOVE_FIELD,
      ...TABLE_FIELDS,
      ...(this.isV2 ? V2_FIELDS : []),
    ];
  }

  ofAdds(adds: readonly AddAction[]): Batch {
    const rows = adds.map((add) => {
      const copy = { ...copyAdd(add), dataChange: false };
      const members = jsonToScalar(this.#plain, copy) as Scalar[];
      for (const extra of this.#parsed) members.push(extra.of(copy));
      return members;
    });
    const columns = this.fields.map(({ name, type }) =>
      name === "add" ? columnOf(type, rows) : constantColumn(type, null, adds.length),
    );
    return { fields: this.fields, columns, length: adds.length };
  }

  /** For any action but `add`. */
  of(actions: readonly Action[]): Batch {
    const columns = this.fields.map(({ name, type }) =>
      columnOf(
        type,
        actions.map((action) => jsonToScalar(type, action[name as keyof Action])),
      ),
    );
    return { fields: this.fields, columns, length: actions.length };
  }
}
