/**
 * Gives the usual extension of the binary format that starts with these bytes, such as "gz". Text
 * has none, even if its first letters happen to spell a format's mark.
 */
export async function signatureOf(start: Uint8Array): Promise<string | undefined> {
  const isBinary = start
    .subarray(0, 16)
    .some((byte) => byte < 9 || (byte > 13 && byte < 32) || byte > 244);
  if (!isBinary) return undefined;
  const { fileTypeFromBuffer } = await import("file-type");
  return (await fileTypeFromBuffer(start.subarray(0, 4096)).catch(() => undefined))?.ext;
}
