import { readFileSync } from "node:fs";
import { GRAMMAR } from "./grammar.js";

/** Of every ten queries. Whole queries cost Spark far more than the other two kinds. */
const MIX = [...Array(6).fill("projection"), "filter", "filter", "filter", "query"];

/** Returns a function that makes another text of a kind in the grammar at each call. */
export function generator(seed) {
  let state = seed;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const expand = (kind, depth) => {
    const { leaves, others } = GRAMMAR[kind];
    const nests = others.length > 0 && depth > 0;
    const forms = nests ? others : leaves;
    return forms[below(forms.length)].replace(/\{(\w+)(!?)\}/g, (_, inner, leaf) =>
      expand(inner, leaf ? 0 : nests ? below(depth) : depth),
    );
  };
  return (kind) => expand(kind, kind === "query" ? below(2) : 1 + below(3));
}

/** Distinct queries. A smaller count gives the first of the same queries. */
export function generateQueries(count, seed = 1) {
  const next = generator(seed);
  const queries = new Set();
  while (queries.size < count) queries.add(next(MIX[queries.size % MIX.length]));
  return [...queries];
}

/** Queries that were written by hand, for the rules of names and the corners of functions. */
export function writtenQueries() {
  const lines = readFileSync(new URL("written.sql", import.meta.url), "utf8")
    .trim()
    .split("\n");
  return lines.filter((line) => !line.startsWith("--"));
}

/** Holds Spark's answer to each of `sampleQueries`. */
export const RECORDED = new URL("recorded.jsonl", import.meta.url);

export const sampleQueries = () => [...writtenQueries(), ...generateQueries(150)];
