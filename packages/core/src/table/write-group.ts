import { VarveError } from "#errors";
import { parseTxns, type Txn } from "../engine/app-transactions.js";
import type { Operation } from "../engine/run-transaction.js";
import type { WriteInput } from "../engine/write-input.js";
import type { ExpressionInput } from "../expression/sql.js";
import type { AppTransaction } from "../format/change-set.js";
import { append, APPEND } from "../operations/append.js";
import { deleteRows } from "../operations/delete.js";
import { merge } from "../operations/merge/merge.js";
import type { MergeSpec } from "../operations/merge/spec.js";
import { overwrite, type OverwriteSpec } from "../operations/overwrite.js";
import type { InputOptions } from "../operations/store-rows.js";
import { update, type UpdateSpec } from "../operations/update.js";
import { upsert, type UpsertSpec } from "../operations/upsert.js";
import { checkOptions } from "../runtime/options.js";
import type {
  AppendedRow,
  AssignedRow,
  Giving,
  IfUntyped,
  RowsOf,
  UpsertedRow,
} from "./typed-rows.js";
import { checkInputOptions, INPUT_OPTIONS } from "./write-options.js";

/** Each verb's own options, wherever it is called. */
export const VERB_OPTIONS = {
  append: INPUT_OPTIONS,
  overwrite: ["where", ...INPUT_OPTIONS],
  delete: ["where"],
  update: ["set", "where"],
  merge: [
    "on",
    "whenMatched",
    "whenNotMatched",
    "whenNotMatchedBySource",
    "aliases",
    ...INPUT_OPTIONS,
  ],
  upsert: ["on", "deleteWhen", "sequenceBy", ...INPUT_OPTIONS],
};

export interface MemberOptions {
  /** Skips this write alone if it is a replay. */
  txn?: Txn | readonly Txn[];
}

interface Member {
  readonly verb: string;
  readonly operation: Operation;
  readonly txns: readonly AppTransaction[];
}

/** Two different writes may not share a txn: the second would be skipped as a replay, and so lost. */
function refuseSharedTxns(members: readonly Member[], own: readonly AppTransaction[]): void {
  const keyOf = ({ appId, version }: AppTransaction) => `${version} ${appId}`;
  const verbs = new Map<string, string>();
  for (const { verb, txns } of members) {
    for (const txn of txns) {
      const isCovered = own.some(
        ({ appId, version }) => appId === txn.appId && version >= txn.version,
      );
      if (isCovered || (verbs.get(keyOf(txn)) ?? verb) !== verb) {
        throw new VarveError(
          "INVALID_ARGUMENT",
          `This ${verb} would be skipped as a replay, because the transaction already has a txn for "${txn.appId}". Give the txn once, in the transaction's options.`,
        );
      }
      verbs.set(keyOf(txn), verb);
    }
  }
}

/**
 * Collects the writes of one atomic commit. They run in order, and each sees the result of those
 * before it.
 *
 * @example
 * ```ts
 * await orders.transaction((writes) => {
 *   writes.delete({ where: "status = 'draft'" }).append([{ id: 9, status: "draft" }]);
 * });
 * ```
 */
export class WriteGroup<out Row = Record<string, unknown>, out Ddl extends string = string> {
  readonly #members: Member[] = [];
  #closed = false;

  /**
   * Adds an append to the commit.
   *
   * @example
   * ```ts
   * writes.append([{ id: 2, balance: 10 }]);
   * ```
   */
  append<Input, Option extends keyof (InputOptions & MemberOptions) = never>(
    rows: RowsOf<NoInfer<AppendedRow<Ddl, Option, Partial<Row>>>, Input>,
    options: InputOptions & MemberOptions & Giving<Option> = {},
  ): this {
    return this.#add("append", options, () => append(rows, options));
  }

  /**
   * Adds an overwrite to the commit.
   *
   * @example
   * ```ts
   * writes.overwrite(rowsOfTheDay, { where: "day = DATE '2025-06-01'" });
   * ```
   */
  overwrite<
    Input,
    Option extends Exclude<keyof (OverwriteSpec & MemberOptions), "partitionBy"> = never,
  >(
    rows: RowsOf<NoInfer<AppendedRow<Ddl, Option, Partial<Row>>>, Input>,
    options: Omit<OverwriteSpec, "partitionBy"> & MemberOptions & Giving<Option> = {},
  ): this {
    return this.#add("overwrite", options, () => overwrite(rows, options));
  }

  /**
   * Adds a delete to the commit.
   *
   * @example
   * ```ts
   * writes.delete({ where: "balance = 0" });
   * ```
   */
  delete(options: { where: ExpressionInput } & MemberOptions): this {
    return this.#add("delete", options, () => deleteRows(options.where));
  }

  /**
   * Adds an update to the commit.
   *
   * @example
   * ```ts
   * writes.update({ set: { balance: expr`balance - 5` }, where: "id = 1" });
   * ```
   */
  update<Input>(options: UpdateSpec<AssignedRow<Ddl> | IfUntyped<Input>> & MemberOptions): this {
    return this.#add("update", options, () => update(options as UpdateSpec));
  }

  /**
   * Adds a merge to the commit.
   *
   * @example
   * ```ts
   * writes.merge(newAccounts, { on: ["id"], whenNotMatched: { insert: "*" } });
   * ```
   */
  merge(source: WriteInput, options: MergeSpec & MemberOptions): this {
    return this.#add("merge", options, () => merge(source, options));
  }

  /**
   * Adds an upsert to the commit.
   *
   * @example
   * ```ts
   * writes.upsert([{ id: 1, balance: 45 }], { on: ["id"] });
   * ```
   */
  upsert<
    Input,
    Key extends string,
    Option extends Exclude<keyof (UpsertSpec & MemberOptions), "equalityDeletes"> = never,
  >(
    source: RowsOf<NoInfer<UpsertedRow<Ddl, Key, Option>>, Input>,
    options: Omit<UpsertSpec<Key>, "equalityDeletes"> & MemberOptions & Giving<Option>,
  ): this {
    return this.#add("upsert", options, () => upsert(source, options));
  }

  #add(
    verb: keyof typeof VERB_OPTIONS,
    options: MemberOptions & InputOptions,
    build: () => Operation,
  ): this {
    if (this.#closed) {
      throw new VarveError(
        "INVALID_ARGUMENT",
        `The transaction's callback has returned, so this ${verb} is not part of it. Await it inside.`,
      );
    }
    checkOptions(verb, options, [...VERB_OPTIONS[verb], "txn"]);
    checkInputOptions(options);
    this.#members.push({ verb, operation: build(), txns: parseTxns(options.txn) });
    return this;
  }

  /** @internal */
  close(own: readonly AppTransaction[] = []): Operation {
    this.#closed = true;
    refuseSharedTxns(this.#members, own);
    const operations = this.#members.map(({ operation }) => operation);
    const onlyAppends = operations.every(({ parameters }) => parameters === APPEND.parameters);
    const described = operations.map(({ name, parameters }) => ({ name, ...parameters }));
    const label =
      operations.length === 1 || (onlyAppends && operations.length > 0)
        ? operations[0]
        : { name: "MERGE", parameters: { operations: JSON.stringify(described) } };
    return {
      name: label.name,
      parameters: label.parameters,
      run: async (transaction) => {
        for (const { operation, txns } of this.#members) {
          if (await transaction.isReplay(txns)) continue;
          transaction.carry(txns);
          await operation.run(transaction);
        }
      },
    };
  }
}
