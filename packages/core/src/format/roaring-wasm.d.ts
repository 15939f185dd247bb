declare module "roaring-wasm/browser" {
  export * from "roaring-wasm";
}
