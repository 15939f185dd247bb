/** A Delta table's protocol, metadata and domains, as Unity Catalog's Delta API spells them. */
import type { CommitSummary } from "../../delta/commit/ratifier.js";
import type { DomainAction, MetadataAction, ProtocolAction } from "../../delta/log/actions.js";
import { parseExactJson } from "../../runtime/exact-json.js";

/** The domains of which the catalog keeps a copy. */
const KNOWN_DOMAINS = ["delta.clustering", "delta.rowTracking"];

type TypeJson = string | { readonly [member: string]: unknown };
interface FieldJson {
  readonly name: string;
  readonly type: TypeJson;
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/** The members of a request to create a table that come from its log. */
export function creationMembers({
  protocol,
  metadata,
  domains,
  timestamp,
}: Required<CommitSummary>) {
  return {
    columns: columnsOf(metadata),
    "partition-columns": metadata.partitionColumns ?? [],
    comment: metadata.description ?? undefined,
    properties: metadata.configuration ?? {},
    protocol: protocolOf(protocol),
    "domain-metadata": liveDomains(domains),
    "last-commit-timestamp-ms": timestamp,
  };
}

/** The updates that keep the catalog's copy in step with a commit. */
export function updatesOf({
  protocol,
  metadata,
  removedProperties,
  domains,
}: CommitSummary): object[] {
  const live = liveDomains(domains);
  const removed = domains.filter((each) => each.removed && KNOWN_DOMAINS.includes(each.domain));
  return [
    protocol && { action: "set-protocol", protocol: protocolOf(protocol) },
    metadata && [
      { action: "set-columns", columns: columnsOf(metadata) },
      { action: "set-partition-columns", "partition-columns": metadata.partitionColumns ?? [] },
      { action: "set-properties", updates: metadata.configuration ?? {} },
    ],
    removedProperties.length > 0 && { action: "remove-properties", removals: removedProperties },
    live && { action: "set-domain-metadata", updates: live },
    removed.length > 0 && {
      action: "remove-domain-metadata",
      domains: removed.map(({ domain }) => domain),
    },
  ].flatMap((update): object | object[] => update || []);
}

function protocolOf(protocol: ProtocolAction) {
  return {
    "min-reader-version": protocol.minReaderVersion,
    "min-writer-version": protocol.minWriterVersion,
    "reader-features": protocol.readerFeatures ?? undefined,
    "writer-features": protocol.writerFeatures ?? undefined,
  };
}

function liveDomains(domains: readonly DomainAction[]): object | undefined {
  const live = domains.filter(({ domain, removed }) => !removed && KNOWN_DOMAINS.includes(domain));
  if (live.length === 0) return undefined;
  return Object.fromEntries(
    live.map(({ domain, configuration }) => [domain, parseExactJson(configuration)]),
  );
}

function columnsOf({ schemaString }: MetadataAction): TypeJson {
  return typeOf(parseExactJson(schemaString!) as TypeJson);
}

/** The API has the log's schema, but with hyphens: `elementType` is `element-type`. */
function typeOf(type: TypeJson): TypeJson {
  if (typeof type === "string") return type;
  const members = Object.entries(type).map(([name, value]) => [
    name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
    name === "fields"
      ? (value as FieldJson[]).map((field) => ({ ...field, type: typeOf(field.type) }))
      : name.endsWith("Type")
        ? typeOf(value as TypeJson)
        : value,
  ]);
  return Object.fromEntries(members) as TypeJson;
}
