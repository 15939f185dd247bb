/** A table's schema as TypeScript source. */
import { schemaToString, typeToString, type DataType, type Field, type Schema } from "#core";

/** Every type that is not listed here or nested is read as a string. */
const READ_AS: Readonly<Record<string, string>> = {
  boolean: "boolean",
  byte: "number",
  short: "number",
  integer: "number",
  float: "number",
  double: "number",
  long: "bigint",
  binary: "Uint8Array",
  fixed: "Uint8Array",
  variant: "unknown",
  void: "null",
};

export function columnTypes(schema: Schema): object[] {
  return schema.map((field) => ({
    column: field.name,
    type: typeToString(field.type),
    nullable: field.nullable,
    typescript: valueType(field),
  }));
}

/** A module that imports nothing. Its schema constant is what `Table.open` takes. */
export function typeScriptModule(schema: Schema, table: string): string {
  const name = identifier(table);
  const members = schema.flatMap((field) => [
    ...(field.comment ? [`  /** ${commentText(field.comment)} */`] : []),
    `  ${member(field)};`,
  ]);
  return [
    `export interface ${name[0].toUpperCase()}${name.slice(1)}Row {`,
    ...members,
    "}",
    "",
    `export const ${name[0].toLowerCase()}${name.slice(1)}Schema =`,
    `  ${stringLiteral(schemaToString(schema))};`,
  ].join("\n");
}

function identifier(text: string): string {
  const words = text.match(/[A-Za-z0-9]+/g) ?? [];
  const joined = words.map((word) => word[0].toUpperCase() + word.slice(1)).join("");
  return /^[A-Za-z]/.test(joined) ? joined : `Table${joined}`;
}

function member(field: Field): string {
  const key = /^[A-Za-z_$][\w$]*$/.test(field.name) ? field.name : stringLiteral(field.name);
  return `${key}: ${valueType(field)}`;
}

function valueType({ type, nullable }: Field): string {
  const present = presentType(type);
  return nullable && present !== "unknown" && present !== "null" ? `${present} | null` : present;
}

function presentType(type: DataType): string {
  switch (type.kind) {
    case "struct":
      return `{ ${type.fields.map(member).join("; ")} }`;
    case "array":
      return type.element.nullable
        ? `(${valueType(type.element)})[]`
        : `${valueType(type.element)}[]`;
    case "map":
      return `Map<${valueType(type.key)}, ${valueType(type.value)}>`;
    default:
      return READ_AS[type.kind] ?? "string";
  }
}

/** Characters that a terminal would act on are escaped here, in the way that TypeScript reads. */
function stringLiteral(text: string): string {
  const escape = (character: string) => `\\u{${character.codePointAt(0)!.toString(16)}}`;
  return JSON.stringify(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escape);
}

function commentText(comment: string): string {
  return comment.replace(/\s+/g, " ").replaceAll("*/", "*\\/");
}
