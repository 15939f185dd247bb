/** Varve holds no keys, so it neither reads an encrypted table nor writes plain files into one. */
import { VarveError } from "#errors";

/** The property that names a table's master key, and so turns encryption on. */
export const ENCRYPTION_KEY = "encryption.key-id";

export function encryptionUnsupported(subject: string): VarveError {
  return new VarveError(
    "UNSUPPORTED_FEATURE",
    `${subject} uses Iceberg's table encryption, which Varve does not support. Use another engine for this table.`,
    { details: { feature: "encryption" } },
  );
}
