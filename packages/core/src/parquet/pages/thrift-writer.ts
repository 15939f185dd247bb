/**
 * Thrift's compact protocol, for what is written once for every page. The general library that
 * writes the footer is several times slower, mostly because V8 takes long to optimise it.
 */

export const THRIFT = { true: 1, false: 2, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 };

const STOP = 0;
const LONG_LIST = 15;

export class ThriftWriter {
  readonly #bytes: number[] = [];

  /** Starts a field whose id is `step` more than that of the one before. */
  field(type: number, step = 1): this {
    return this.byte((step << 4) | type);
  }

  /** Starts the next field, as a list. */
  list(type: number, length: number): this {
    this.field(THRIFT.list).byte((Math.min(length, LONG_LIST) << 4) | type);
    return length < LONG_LIST ? this : this.#varint(length);
  }

  /** Writes the next field, as an integer. */
  integerField(type: number, value: number): this {
    return this.field(type).integer(value);
  }

  integer(value: number): this {
    return this.#varint(value < 0 ? -2 * value - 1 : 2 * value);
  }

  binary(bytes: Uint8Array): this {
    this.#varint(bytes.length);
    for (let i = 0; i < bytes.length; i++) this.#bytes.push(bytes[i]);
    return this;
  }

  byte(value: number): this {
    this.#bytes.push(value);
    return this;
  }

  endStruct(): this {
    return this.byte(STOP);
  }

  /** Ends the outermost struct. */
  finish(): Uint8Array {
    return new Uint8Array(this.endStruct().#bytes);
  }

  #varint(value: number): this {
    for (; value >= 128; value = Math.floor(value / 128)) this.#bytes.push((value & 127) | 128);
    return this.byte(value & 127);
  }
}
