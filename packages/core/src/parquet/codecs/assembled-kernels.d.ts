/** What `scripts/assemble-kernels.js` makes of `kernels.wat`. */
export declare const KERNELS_BASE64: string;
/** The same for `write/kernels.wat`. */
export declare const WRITE_KERNELS_BASE64: string;
