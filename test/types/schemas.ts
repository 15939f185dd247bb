import type { NewRowOf, RowOf } from "varve";
import { typeOf } from "./expect.js";

typeOf<RowOf<"id long not null, price decimal(9,2), tags array<string>">>().is<{
  id: bigint;
  price: string | null;
  tags: (string | null)[] | null;
}>();

typeOf<
  RowOf<"A BOOL NOT NULL,b:TinyInt not null,c double precision not null,d varchar(3) null, e variant">
>().is<{ A: boolean; b: number; c: number; d: string | null; e: unknown }>();

typeOf<
  RowOf<"m map<decimal(9, 2), array<struct<x:int not null,`y z`: binary> not null>>, e struct<>">
>().is<{
  m: Map<string, { x: number; "y z": Uint8Array | null }[] | null> | null;
  e: Record<never, never> | null;
}>();

export const COMMENTED = `
  -- The key, which isn't null.
  id long generated always as identity (start with 1, increment by 2) not null,
\t\`a,\`\`b\` string comment 'not null, it''s \\' <odd>' /* not null, */,\r
  flag boolean default 1 is not null,
  small boolean not null generated always as (coalesce(id, 0) < 5 and ')' is not null),
  status string default "a, b" not null,
  é date not null`;
typeOf<RowOf<typeof COMMENTED>>().is<{
  id: bigint;
  "a,`b": string | null;
  flag: boolean | null;
  small: boolean;
  status: string;
  é: string;
}>();
({ é: new Date() }) satisfies NewRowOf<typeof COMMENTED>;
// @ts-expect-error: a default does not make a column nullable
({ é: new Date(), status: null }) satisfies NewRowOf<typeof COMMENTED>;

// What cannot be parsed is left to the check at run time.
type Loose = Record<string, unknown>;
typeOf<RowOf<string>>().is<Loose>();
typeOf<RowOf<`id long, ${string}`>>().is<Loose>();
typeOf<RowOf<"">>().is<Loose>();
typeOf<RowOf<"id">>().is<Loose>();
typeOf<RowOf<"tags array<string">>().is<Loose>();
