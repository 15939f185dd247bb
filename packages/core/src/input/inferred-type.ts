import * as types from "../schema/data-types.js";
import { voidAsString } from "../schema/common-fields.js";
import { isWidening } from "../schema/evolve.js";
import { typeToString } from "../schema/type-text.js";
import type { DataType, Field } from "../schema/types.js";
import { MAX_COLUMNS } from "./limits.js";
import { NumberRange } from "./number-range.js";
import { inputError, type InputLocation } from "./locations.js";

type Content =
  | { readonly kind: "number"; readonly range: NumberRange }
  | { readonly kind: "struct"; readonly members: Map<string, InferredType> }
  | { readonly kind: "array"; readonly element: InferredType }
  | { readonly kind: "typed"; readonly type: DataType };

/** No single type holds all of a column's values. The reader adds the file and the line. */
export class TypeConflict extends Error {
  constructor(
    readonly column: string,
    message: string,
  ) {
    super(message);
  }

  at(location: InputLocation): Error {
    return inputError({ ...location, column: this.column }, this.message, "INVALID_VALUE");
  }
}

/** The type of a new column, or of a whole row, as it widens to hold each value of every file. */
export class InferredType {
  #content: Content | undefined;
  readonly #order = new Map<string, number>();

  constructor(
    readonly path: readonly string[] = [],
    private readonly counter = { columns: 0 },
  ) {}

  member(name: string): InferredType {
    const { members } = this.#contentAs("struct", () => ({ kind: "struct", members: new Map() }));
    let member = members.get(name.toLowerCase());
    if (!member) members.set(name.toLowerCase(), (member = this.#child(name)));
    return member;
  }

  hasMember(name: string): boolean {
    return this.#content?.kind === "struct" && this.#content.members.has(name.toLowerCase());
  }

  /** Records the order of the input's columns, known ones included. */
  mention(name: string): void {
    if (!this.#order.has(name.toLowerCase())) this.#order.set(name.toLowerCase(), this.#order.size);
  }

  inInputOrder(fields: readonly Field[]): Field[] {
    const rank = ({ name }: Field) => this.#order.get(name.toLowerCase()) ?? this.#order.size;
    return fields.toSorted((a, b) => rank(a) - rank(b));
  }

  element(): InferredType {
    return this.#contentAs("array", () => ({ kind: "array", element: this.#child("element") }))
      .element;
  }

  addNumbers(numbers: string | NumberRange): void {
    const { range } = this.#contentAs("number", () => ({
      kind: "number",
      range: new NumberRange(),
    }));
    if (typeof numbers === "string") range.add(numbers);
    else range.merge(numbers);
    if (range.type()) return;
    throw new TypeConflict(
      this.path.join("."),
      "No type holds all of the column's numbers exactly. To round them, make it a double with `schema`.",
    );
  }

  addType(type: DataType): void {
    if (type.kind === "void") return;
    const held = this.#contentAs("typed", () => ({ kind: "typed", type }), type).type;
    if (held === type || types.sameType(held, type) || widens(type, held)) return;
    if (!widens(held, type)) throw this.#conflict(typeToString(type));
    this.#content = { kind: "typed", type };
  }

  /** Adds a column of a CSV file. If two files disagree on its type, it becomes a string. */
  addText(found: DataType | NumberRange): void {
    try {
      if (found instanceof NumberRange) this.addNumbers(found);
      else this.addType(found);
    } catch (error) {
      if (!(error instanceof TypeConflict)) throw error;
      this.#content = { kind: "typed", type: types.STRING };
    }
  }

  /** Adds a column that states its type. Its values are converted, or refused, when written. */
  addDeclared(type: DataType): void {
    const held = this.#content;
    if (type.kind === "void") return;
    if (type.kind === "struct" && (held?.kind ?? "struct") === "struct") {
      for (const field of type.fields) this.member(field.name).addDeclared(field.type);
    } else if (type.kind === "array" && (held?.kind ?? "array") === "array") {
      this.element().addDeclared(type.element.type);
    } else if (!held || widens(this.type(), type)) {
      this.#content = { kind: "typed", type: voidAsString([types.field("value", type)])[0].type };
    }
  }

  fields(): Field[] {
    if (this.#content?.kind !== "struct") return [];
    const members = [...this.#content.members.values()];
    return members.map((member) => types.field(member.path.at(-1)!, member.type()));
  }

  /** A column with nothing but nulls is a string. */
  type(): DataType {
    const content = this.#content;
    if (!content) return types.STRING;
    if (content.kind === "typed") return content.type;
    if (content.kind === "array") return types.arrayType(content.element.type());
    if (content.kind === "number") return content.range.type()!;
    const fields = this.fields();
    return fields.length > 0 ? types.structType(fields) : types.mapType(types.STRING, types.STRING);
  }

  /** Records an object, which may have no keys. */
  addObject(): void {
    this.#contentAs("struct", () => ({ kind: "struct", members: new Map() }));
  }

  #contentAs<Kind extends Content["kind"]>(
    kind: Kind,
    create: () => Extract<Content, { kind: Kind }>,
    type?: DataType,
  ): Extract<Content, { kind: Kind }> {
    this.#content ??= create();
    if (this.#content.kind !== kind) throw this.#conflict(type ? typeToString(type) : kind);
    return this.#content as Extract<Content, { kind: Kind }>;
  }

  #child(name: string): InferredType {
    const [top = name] = this.path;
    const advice = `Give the column a type, as in \`schema: "${top} variant"\`.`;
    if (++this.counter.columns > MAX_COLUMNS) {
      throw new TypeConflict(top, `The input has over ${MAX_COLUMNS} columns. ${advice}`);
    }
    if (this.path.length >= types.MAX_NESTING) {
      throw new TypeConflict(top, `It nests over ${types.MAX_NESTING} levels deep. ${advice}`);
    }
    return new InferredType([...this.path, name], this.counter);
  }

  #conflict(found: string): TypeConflict {
    const held = this.#content?.kind === "typed" ? typeToString(this.type()) : this.#content?.kind;
    return new TypeConflict(
      this.path.join("."),
      `This value is of type ${found}, and earlier ones are of type ${held}. ` +
        `Use one type, or keep both with \`schema: "${this.path[0]} variant"\`.`,
    );
  }
}

function widens(from: DataType, to: DataType): boolean {
  const hasNoZone = from.kind === "date" || from.kind === "timestamp_ntz";
  return isWidening(from, to) || (hasNoZone && to.kind === "timestamp");
}
