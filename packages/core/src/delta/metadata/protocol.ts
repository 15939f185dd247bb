import { VarveError } from "#errors";
import type { ProtocolAction } from "../log/actions.js";
import { FEATURES, findFeature } from "./features.js";

/** From these versions on, a protocol names its features. */
export const LISTING_READER = 3;
export const LISTING_WRITER = 7;
const MAPPING_READER = 2;

/** The protocol that a new table starts from. Its implied features need not be listed on an upgrade. */
export const NO_PROTOCOL: ProtocolAction = { minReaderVersion: 1, minWriterVersion: 1 };

/** The features that a protocol supports, listed or implied, under their final names. */
export function featuresOf(protocol: ProtocolAction): Set<string> {
  const { minReaderVersion: reader, minWriterVersion: writer } = protocol;
  const implied = FEATURES.filter(({ sinceWriter = Infinity, forReaders }) => {
    const byWriter = writer < LISTING_WRITER && writer >= sinceWriter;
    if (!forReaders || sinceWriter === Infinity) return byWriter;
    return reader === MAPPING_READER || (byWriter && reader > MAPPING_READER);
  });
  const listed = [...(protocol.writerFeatures ?? []), ...(protocol.readerFeatures ?? [])];
  return new Set([
    ...implied.map(({ name }) => name),
    ...listed.map((name) => findFeature(name)?.name ?? name),
  ]);
}

export function assertReadable({ minReaderVersion, readerFeatures }: ProtocolAction): void {
  refuseUnknown("reader", minReaderVersion > LISTING_READER && minReaderVersion, readerFeatures);
}

export function assertWritable({ minWriterVersion, writerFeatures }: ProtocolAction): void {
  refuseUnknown("writer", minWriterVersion > LISTING_WRITER && minWriterVersion, writerFeatures);
}

function refuseUnknown(
  role: "reader" | "writer",
  unknownVersion: number | false,
  listed: readonly string[] | null | undefined,
): void {
  const unknown = listed?.filter((name) => !findFeature(name)) ?? [];
  const needs = unknown.map((name) => `the ${role} feature ${name}`);
  if (unknownVersion) needs.unshift(`${role} version ${unknownVersion} of the Delta protocol`);
  if (needs.length === 0) return;
  const advice = role === "reader" ? "Read it" : "Varve can read it. Write to it";
  throw new VarveError(
    "UNSUPPORTED_FEATURE",
    `The table needs ${needs.join(" and ")}, which Varve does not implement. ${advice} with an engine that does.`,
    { details: { feature: unknown.at(0), features: unknown } },
  );
}

/**
 * The lowest protocol that has all of `protocol`, the `wanted` features and the `least` versions;
 * `protocol` itself if it has them. Any feature that an old version implied may have been used in
 * the table's history, so all of them are listed on the way to writer version 7.
 */
export function raiseProtocol(
  protocol: ProtocolAction,
  wanted: Iterable<string>,
  least = NO_PROTOCOL,
): ProtocolAction {
  const had = featuresOf(protocol);
  const names = new Set(
    [...wanted].flatMap((name) => [...(findFeature(name)?.requires ?? []), name]),
  );
  const added = FEATURES.filter(({ name }) => names.has(name) && !had.has(name));
  const reader = Math.max(
    protocol.minReaderVersion,
    least.minReaderVersion,
    ...added.map(({ forReaders, sinceWriter }) => {
      if (!forReaders) return 1;
      return sinceWriter ? MAPPING_READER : LISTING_READER;
    }),
  );
  const writer = Math.max(
    protocol.minWriterVersion,
    least.minWriterVersion,
    reader === LISTING_READER ? LISTING_WRITER : 1,
    reader === MAPPING_READER ? findFeature("columnMapping")!.sinceWriter! : 1,
    ...added.map(({ sinceWriter = LISTING_WRITER }) => sinceWriter),
  );
  const versions = { minReaderVersion: reader, minWriterVersion: writer };
  const sameVersions = reader === protocol.minReaderVersion && writer === protocol.minWriterVersion;
  if (sameVersions && added.length === 0) return protocol;
  if (writer < LISTING_WRITER) return versions;

  const listed = protocol.writerFeatures ?? [];
  const listedNames = new Set(listed.map((name) => findFeature(name)?.name ?? name));
  const all = [...had, ...added.map(({ name }) => name)];
  const writerFeatures = [...listed, ...all.filter((name) => !listedNames.has(name))];
  const readerFeatures = writerFeatures.filter((name) => findFeature(name)?.forReaders);
  return { ...versions, ...(reader === LISTING_READER && { readerFeatures }), writerFeatures };
}

/** `protocol`, raised to hold all of `other`. */
export function mergeProtocols(protocol: ProtocolAction, other: ProtocolAction): ProtocolAction {
  return protocol === other ? protocol : raiseProtocol(protocol, featuresOf(other), other);
}
