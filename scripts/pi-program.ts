import { join } from "node:path";

/** The `pi` executable of this checkout. */
export const PI_PROGRAM = join(import.meta.dirname, "../node_modules/.bin/pi");
