import { OWN_FOLDER } from "../format/table-maintenance.js";

/** Hidden, so that other engines' vacuum leaves it alone. */
export const PUBLISHED_FOLDER = `${OWN_FOLDER}iceberg/`;
