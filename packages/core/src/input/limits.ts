/** The most characters in one CSV row or one JSON object, and so in one field. */
export const MAX_RECORD_LENGTH = 16 * 2 ** 20;
export const RECORD_LIMIT = "the limit of 16 MiB";

/** The most columns of an input, nested ones included. */
export const MAX_COLUMNS = 10_000;
