// The SDK's ES module build reads import.meta.url as it loads, which fails in a CommonJS bundle.
// Its CommonJS build works in every bundle, and only `require` selects that.
module.exports = function requireSdk(missing) {
  try {
    return require("@azure/storage-blob");
  } catch (cause) {
    throw missing(cause);
  }
};
