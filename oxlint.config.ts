import { defineConfig, type OxlintOverride } from "oxlint";

/** Each directory of `src/` may import only the directories before it. */
const PURE_LAYERS = [
  "util",
  "session",
  "provider",
  "compaction",
  "search",
  "journal",
  "scheduler",
  "digest",
  "retrieval",
];
const LAYERS = [...PURE_LAYERS, "ui", "pi", "replay"];

const PURITY_PATTERNS = [
  { regex: "^@earendil-works/", allowTypeImports: true, message: "Pure code imports only types from Pi." },
  { group: ["node:*", "node:*/*", "!node:util", "!node:path", "!node:querystring"], message: "Pure code does no I/O." },
];
const IMPURE_GLOBALS = ["Date", "performance", "process", "fetch", "setTimeout", "setImmediate"];

function createLayerOverride(layer: string, layerIndex: number): OxlintOverride {
  const isPure = PURE_LAYERS.includes(layer);
  const forbiddenDirectories = [...LAYERS.slice(layerIndex + 1), "test", "bench", "scripts"];
  const layerPattern = {
    regex: `^(\\.\\./)+(${forbiddenDirectories.join("|")})/`,
    message: "Imports run one way; see docs/design.md.",
  };
  return {
    files: [`src/${layer}/**`],
    rules: {
      "no-restricted-imports": ["error", { patterns: [layerPattern, ...(isPure ? PURITY_PATTERNS : [])] }],
      "no-restricted-globals": isPure ? ["error", ...IMPURE_GLOBALS] : "off",
    },
  };
}

export default defineConfig({
  plugins: ["typescript", "import", "oxc", "unicorn"],
  options: { typeAware: true },
  categories: { correctness: "error" },
  rules: {
    "import/no-cycle": ["error", { ignoreTypes: false }],
    "prefer-const": "error",
    "typescript/no-explicit-any": "error",
    // Tool arguments have type `unknown` and are converted to strings on purpose.
    "typescript/no-base-to-string": "off",
    "typescript/restrict-template-expressions": "off",
    // Spreading a string yields code points, which is what the text functions need.
    "typescript/no-misused-spread": "off",
  },
  overrides: [
    {
      files: ["src/**", "extensions/**"],
      rules: {
        "typescript/explicit-module-boundary-types": "error",
        "typescript/no-deprecated": "error",
        "typescript/no-misused-promises": "error",
        "typescript/only-throw-error": "error",
      },
    },
    // Tests are not type-checked, so these two rules cannot tell what they pass around.
    {
      files: ["test/**"],
      rules: { "typescript/unbound-method": "off", "typescript/no-meaningless-void-operator": "off" },
    },
    ...LAYERS.map(createLayerOverride),
  ],
});
