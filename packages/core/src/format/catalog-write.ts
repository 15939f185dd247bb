/**
 * How a conditional write to a catalog ended. A driver that does not know, as after a timeout,
 * throws instead. Varve then looks in the catalog, and deletes nothing that the write names.
 */
export type CatalogWriteResult =
  | { readonly kind: "committed" }
  /** The condition did not hold. The cause may be an earlier try of the same request. */
  | { readonly kind: "lost" }
  /** The write has certainly not taken effect and never will, as when permission is denied. */
  | { readonly kind: "refused"; readonly error: unknown };
