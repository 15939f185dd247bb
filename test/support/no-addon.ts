export const addon = () => undefined;
export const keepPool = () => undefined;
export const reclaimResults = () => undefined;
