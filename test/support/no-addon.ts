export const addon = () => undefined;
export const keepPool = () => undefined;
