/**
 * Parquet has no type for durations. pandas and Polars store one as a plain integer, and its unit
 * only in a copy of their Arrow schema, in the footer.
 */
import type { Field } from "apache-arrow/fb/field";
import type { Footer } from "./footer.js";

const UNITS = ["seconds", "milliseconds", "microseconds", "nanoseconds"];
/** A marker and a length come before an Arrow message. Old writers left the marker out. */
const MARKER = 0xff;

/** Gives the unit of each column that is a duration, or has one nested in it. */
export async function durationUnits({ metadata }: Footer): Promise<Map<string, string>> {
  const units = new Map<string, string>();
  const stored = metadata?.get("ARROW:schema");
  if (!stored) return units;
  // These few modules load much faster than the whole of apache-arrow.
  const [{ ByteBuffer }, { Message }, { Schema }, { Duration }, { Type }] = await Promise.all([
    import("flatbuffers"),
    import("apache-arrow/fb/message"),
    import("apache-arrow/fb/schema"),
    import("apache-arrow/fb/duration"),
    import("apache-arrow/fb/type"),
  ]);
  const bytes = Buffer.from(stored, "base64");
  const message = Message.getRootAsMessage(
    new ByteBuffer(bytes.subarray(bytes[0] === MARKER ? 8 : 4)),
  );
  const schema = message.header(new Schema()) as InstanceType<typeof Schema> | null;
  // A damaged schema can claim any number of fields, and a sound one has fewer than it has bytes.
  let left = bytes.length;
  const unitIn = (field: Field): string | undefined => {
    if (field.typeType() === Type.Duration) {
      return UNITS[(field.type(new Duration()) as InstanceType<typeof Duration>).unit()];
    }
    for (let index = 0; index < field.childrenLength() && left-- > 0; index++) {
      const unit = unitIn(field.children(index)!);
      if (unit) return unit;
    }
    return undefined;
  };
  for (let index = 0; schema && index < schema.fieldsLength() && left-- > 0; index++) {
    const field = schema.fields(index)!;
    const unit = unitIn(field);
    if (unit) units.set(field.name() ?? "", unit);
  }
  return units;
}
