/** `npm run soak` sets this, and tests then take their full sizes. */
export const SOAK = process.env.SOAK === "1";

/** Like the usual time limit, it only bounds a hang. */
export const LONG = { timeout: SOAK ? 3_600_000 : 60_000 };

/** Prints what a soak has measured. */
export const report = (figures) => SOAK && console.log(figures);
