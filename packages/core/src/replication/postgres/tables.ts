/** Reads a table's description from PostgreSQL's catalog, and refuses one that cannot be followed. */
import { createHash } from "node:crypto";
import { refusal, type SourceColumn, type SourceTable, type TableRequest } from "../source.js";
import { quoteIdentifier, quoteLiteral, type Connection } from "./connection.js";
import { TEXT, type PostgresType, type PostgresTypes } from "./types.js";

export interface PostgresTable extends SourceTable {
  readonly oid: number;
  /** Quoted, and with its schema. */
  readonly sqlName: string;
  readonly isPublished: boolean;
  /** The file of the table, or of each of its partitions, by oid. */
  readonly files: ReadonlyMap<string, string>;
  /** What a query names to read the table's own rows, and not those of tables that inherit from it. */
  readonly ownRows: string;
  /** The generated columns that the server does not publish. */
  readonly leftOut: readonly string[];
  /** One for each column. */
  readonly decoders: readonly PostgresType["decode"][];
}

export const sqlNameOf = ({ schema, table }: TableRequest) =>
  (schema === undefined ? [table] : [schema, table]).map(quoteIdentifier).join(".");

export const oidOf = (request: TableRequest) => `to_regclass(${quoteLiteral(sqlNameOf(request))})`;

export async function describeTable(
  connection: Connection,
  types: PostgresTypes,
  publication: string,
  request: TableRequest,
): Promise<PostgresTable> {
  const [table] = await connection.query(`
    SELECT c.oid, format('%I.%I', n.nspname, c.relname) AS name, c.relkind AS kind,
      c.relpersistence AS persistence, c.relreplident AS replica_identity, c.relfilenode AS file,
      has_table_privilege(c.oid, 'SELECT') AS may_read,
      quote_ident(current_user) AS role, r.oid AS membership,
      (to_jsonb(p) ->> 'pubgencols') = 's' AS publishes_generated,
      current_setting('server_version_num')::int >= 180000 AS may_publish_generated,
      (SELECT array_to_json((indkey::int2[])[0:indnkeyatts - 1]) FROM pg_index
        WHERE indrelid = c.oid AND indimmediate
          AND CASE c.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END) AS key
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      LEFT JOIN pg_publication p ON p.pubname = '${publication}'
      LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
    WHERE c.oid = ${oidOf(request)}`);
  refuseUnfit(request, table);

  const partitions = table.kind === "p" ? await partitionsOf(connection, table.oid) : undefined;
  const stores = [table, ...(partitions ?? [])].map(({ oid }) => oid);

  const attributes = await connection.query(`
    SELECT attname, attnum, atttypid, atttypmod, attgenerated, a.xmin,
      EXISTS (SELECT FROM pg_attribute WHERE attrelid IN (${stores.join()})
        AND attname = a.attname AND atthasmissing) AS atthasmissing,
      (SELECT json_agg(e.oid || ':' || enumlabel) FROM pg_enum e
        WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)) AS labels
    FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = ${table.oid} AND attnum > 0 AND NOT attisdropped ORDER BY attnum`);
  const hasGenerated = (table.publishes_generated ?? table.may_publish_generated) === "t";
  const columns: SourceColumn[] = [];
  const decoders: PostgresType["decode"][] = [];
  const leftOut: string[] = [];
  for (const { attname: name, attgenerated, labels, ...attribute } of attributes) {
    if (attgenerated !== "" && !(attgenerated === "s" && hasGenerated)) {
      leftOut.push(name);
      continue;
    }
    const { type, decode } = request.asText.has(name)
      ? TEXT
      : await types.of(Number(attribute.atttypid), Number(attribute.atttypmod));
    decoders.push(decode);
    columns.push({
      ...{ name, type, id: attribute.attnum, revision: attribute.xmin },
      labels: labels ? (JSON.parse(labels) as string[]) : undefined,
      backfilled: attribute.atthasmissing === "t",
    });
  }
  const key = (JSON.parse(table.key) as number[]).map((number) => {
    const column = columns.find(({ id }) => id === String(number));
    if (column) return column.name;
    throw refusal(
      `The key of ${table.name} has a generated column, which the server does not publish.`,
    );
  });
  return {
    ...{ identity: `publication member ${table.membership}`, storage: table.file, key, columns },
    ...{ oid: Number(table.oid), sqlName: table.name, leftOut, decoders },
    partitions: partitions && digest(partitions.map(({ oid, file }) => `${oid}:${file}`)),
    files: new Map((partitions ?? [table]).map(({ oid, file }) => [oid, file])),
    ownRows: partitions ? table.name : `ONLY ${table.name}`,
    isPublished: table.membership !== null,
  };
}

const digest = (items: readonly string[]) =>
  createHash("sha256").update(items.join()).digest("hex").slice(0, 16);

/** Reads pg_inherits, because pg_partition_tree would see past a snapshot. */
async function partitionsOf(connection: Connection, root: string) {
  const partitions = await connection.query(`
    WITH RECURSIVE tree(oid) AS (
      SELECT ${root}::oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = tree.oid)
    SELECT oid, oid::regclass AS name, relfilenode AS file,
      relkind = 'r' AND relpersistence = 'p' AND relreplident IN ('d', 'f') AS is_fit
    FROM tree JOIN pg_class USING (oid) WHERE relkind <> 'p' ORDER BY oid`);
  const unfit = partitions.find(({ is_fit }) => is_fit !== "t");
  if (!unfit) return partitions;
  throw refusal(
    `The partition ${unfit.name} must be a logged table whose REPLICA IDENTITY is DEFAULT or FULL.`,
  );
}

/** This comes before publishing, because updates of a published table without a key would fail. */
function refuseUnfit(request: TableRequest, table: Record<string, string> | undefined): void {
  if (!table) {
    throw refusal(
      `The database has no table "${request.name}". Names are case-sensitive; write SCHEMA.TABLE for one outside the search path.`,
    );
  }
  const { name, kind, role } = table;
  const problem =
    (!"rp".includes(kind) && "is not a table, so the log has no changes for it.") ||
    (table.persistence !== "p" && `is not logged. Run: ALTER TABLE ${name} SET LOGGED`) ||
    (table.may_read !== "t" && `may not be read. Run: GRANT SELECT ON ${name} TO ${role}`) ||
    (table.replica_identity === "n" &&
      `does not log the keys of its changes. Run: ALTER TABLE ${name} REPLICA IDENTITY DEFAULT`) ||
    (table.key === null &&
      `has no key by which to follow its rows. Give it a primary key that is not deferrable, or run: ALTER TABLE ${name} REPLICA IDENTITY USING INDEX some_unique_index`);
  if (problem) throw refusal(`${name} ${problem}`);
}
