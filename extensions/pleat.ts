export { registerExtension as default } from "../src/pi/extension.ts";
