export { createRef, dropRef, fastForward, listRefs } from "./refs.js";
export { restore } from "./restore.js";
export { vacuum } from "./vacuum.js";
export { verify } from "./verify.js";
