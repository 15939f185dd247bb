/**
 * Reads a file's schema as a tree of structs, arrays and maps. Legacy list layouts store the same
 * repetition and definition levels as a standard list with a required element, so they are read as
 * one.
 */
import type { FileColumn } from "../../data-files/match-columns.js";
import { MAX_NESTING, structType, VARIANT } from "../../schema/data-types.js";
import type { DataType } from "../../schema/types.js";
import { CONVERTED, PHYSICAL, REPETITION, type SchemaElement } from "./footer.js";
import { isAnnotated, leafType, type LeafType } from "./leaf-types.js";
import { check } from "../../data-files/file-errors.js";
import { isLeaf } from "./parse-footer.js";

const INT96_BYTES = 12;
/** A list or a map takes two levels of a Parquet schema. */
const MAX_DEPTH = 2 * MAX_NESTING + 10;

export interface StoredLeaf extends LeafType {
  /** The index of its column chunk in each row group. */
  readonly index: number;
  readonly physical: number;
  /** The bytes of each value of an INT96 or a fixed-length type. */
  readonly width?: number;
}

export interface StoredField extends FileColumn<StoredField> {
  readonly leaf?: StoredLeaf;
}

interface Node {
  readonly element: SchemaElement;
  readonly children: readonly Node[];
  readonly leaf?: StoredLeaf;
}

export function storedFields(elements: readonly SchemaElement[]): StoredField[] {
  let next = 0;
  let index = 0;
  const readNode = (depth: number): Node => {
    const element = elements[next++];
    check(element !== undefined && depth <= MAX_DEPTH, "its schema is malformed");
    const children: Node[] = [];
    if (depth > 0 && isLeaf(element)) return { element, children, leaf: leafOf(element, index++) };
    while (children.length < (element.childCount ?? 0)) children.push(readNode(depth + 1));
    return { element, children };
  };
  const root = readNode(0);
  check(next === elements.length, "its schema is malformed");
  return root.children.map((node) => member(node));
}

export function leavesUnder({ leaf, children }: StoredField): StoredLeaf[] {
  return leaf ? [leaf] : children.flatMap(leavesUnder);
}

function leafOf(element: SchemaElement, index: number): StoredLeaf {
  const physical = element.physical!;
  const fixedWidth = physical === PHYSICAL.fixed ? element.length : undefined;
  const width = physical === PHYSICAL.int96 ? INT96_BYTES : fixedWidth;
  const { type, unit, unsigned, unsupported } = leafType(element);
  return { type, unit, unsigned, unsupported, index, physical, width };
}

function stored(
  { name, id }: Pick<SchemaElement, "name" | "id">,
  nullable: boolean,
  { type, children, leaf }: Content,
): StoredField {
  const field = id === undefined ? { name, type, nullable } : { name, type, nullable, id };
  return { field, children, leaf, unsupported: leaf?.unsupported };
}

/** A repeated field outside any list is a required list of required elements. */
function member(node: Node, name = node.element.name): StoredField {
  const { repetition, id } = node.element;
  if (repetition !== REPETITION.repeated) {
    return stored({ name, id }, repetition === REPETITION.optional, contentOf(node));
  }
  return stored({ name, id }, false, listOf(stored({ name: "element" }, false, contentOf(node))));
}

type Content = Omit<StoredField, "field"> & { readonly type: DataType };

function contentOf({ element, children, leaf }: Node): Content {
  if (leaf) return { type: leaf.type, children: [], leaf };
  const [repeated] = children;
  if (children.length === 1 && repeated.element.repetition === REPETITION.repeated) {
    const isMap = isAnnotated(element, "map") || element.converted === CONVERTED.mapKeyValue;
    if (isMap && repeated.children.length === 2) return mapOf(repeated.children);
    if (isMap || isAnnotated(element, "list")) return listOf(elementOf(repeated, element.name));
  }
  const members = children.map((child) => member(child));
  const fields = members.map(({ field }) => field);
  return {
    type: isAnnotated(element, "variant") ? VARIANT : structType(fields),
    children: members,
  };
}

/** By the format's backward-compatibility rules, the repeated node may itself be the element. */
function elementOf(repeated: Node, listName: string): StoredField {
  const { name, id } = repeated.element;
  const [only] = repeated.children;
  const isWrapper =
    repeated.children.length === 1 &&
    only.element.repetition !== REPETITION.repeated &&
    name !== "array" &&
    name !== `${listName}_tuple`;
  if (isWrapper) return member(only, "element");
  return stored({ name: "element", id }, false, contentOf(repeated));
}

function listOf(element: StoredField): Content {
  return { type: { kind: "array", element: element.field }, children: [element] };
}

function mapOf([keyNode, valueNode]: readonly Node[]): Content {
  const [key, value] = [member(keyNode, "key"), member(valueNode, "value")];
  const type = { kind: "map" as const, key: { ...key.field, nullable: false }, value: value.field };
  return { type, children: [key, value] };
}
