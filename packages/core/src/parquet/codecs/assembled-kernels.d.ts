/** What `scripts/assemble-kernels.js` makes of `kernels.wat`. */
export declare const KERNELS_BASE64: string;
