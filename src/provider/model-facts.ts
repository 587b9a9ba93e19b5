// The facts about caches and thinking that Pi's model data lacks. docs/pi.md lists their sources.
import type { Api, Model } from "@earendil-works/pi-ai";

/** A model of Pi's catalogue, or as little of one as a stored reply names. */
export type ModelEndpoint = Pick<Model<Api>, "id" | "api"> & Partial<Omit<Model<Api>, "compat">> & { compat?: object };

export interface ModelFacts {
  /** The cache keeps whatever precedes an edit. Otherwise it has entries only at a request's breakpoints. */
  prefixCache: boolean;
  /** Applies if the model declares no lifetime. */
  cacheLifetimeMs: number;
  /** The effect of long cache retention. `writeMultiplier` applies to the input price. */
  longRetention?: { cacheLifetimeMs: number; writeMultiplier: number };
  /** The provider refuses a thinking block whose prefix has changed. */
  checksThinkingPrefix: boolean;
}

interface ModelIdentity {
  /** The lower-case ID. */
  id: string;
  family?: "claude" | "gpt";
  /** 100 × major + minor; Infinity for an alias of the latest version, and 0 if there is no `family`. */
  version: number;
}

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

const DEFAULT_FACTS: ModelFacts = { prefixCache: true, cacheLifetimeMs: 5 * MINUTE_MS, checksThinkingPrefix: false };

/** Every matching row applies, and a later row overrides an earlier one. */
const FACT_TABLE: [matches: (identity: ModelIdentity, model: ModelEndpoint) => boolean, Partial<ModelFacts>][] = [
  [
    ({ family }) => family === "claude",
    { prefixCache: false, longRetention: { cacheLifetimeMs: HOUR_MS, writeMultiplier: 2 } },
  ],
  [
    ({ family, id, version }) => family === "claude" && version >= (/opus|sonnet|haiku/.test(id) ? 505 : 501),
    { checksThinkingPrefix: true },
  ],
  [({ family, version }) => family === "gpt" && version >= 505, { cacheLifetimeMs: 30 * MINUTE_MS }],
  [({ family, version }) => family === "gpt" && version >= 506, { prefixCache: false }],
  [(_identity, { provider }) => provider === "deepseek", { cacheLifetimeMs: 3 * HOUR_MS }],
];

// The lookaheads reject a date (`-20250514`) or a size (`-32k`) as a version part.
const CLAUDE_VERSION_PATTERN = /claude[-_. ]?(?:[a-z]+[-_. ]?)?(\d{1,2})(?![\da-z])(?:[-_.](\d{1,2})(?![\da-z]))?/;
const GPT_VERSION_PATTERN = /gpt[-_ ]?(\d)(?![\db])(?:[-_.](\d{1,2})(?![\da-z]))?/;
/** These product lines exist only from GPT-5.6 on. */
const GPT_ALIAS_PATTERN = /gpt-(astra|daybreak|luna|sol|terra)\b/;

export const getCompatFlag = ({ compat }: ModelEndpoint, name: string): unknown => compat && Reflect.get(compat, name);

function parseVersion(pattern: RegExp, id: string): number | undefined {
  const [, major, minor = 0] = pattern.exec(id) ?? [];
  return major ? Number(major) * 100 + Number(minor) : undefined;
}

/** Returns the lower-case ID. On Bedrock it includes the name, because a profile's ARN does not identify its model. */
export const getDescriptiveId = ({ api, id, name = "" }: ModelEndpoint): string =>
  (api === "bedrock-converse-stream" ? `${id} ${name}` : id).toLowerCase();

function identifyModel(model: ModelEndpoint): ModelIdentity {
  const id = getDescriptiveId(model);
  if (id.includes("claude"))
    return { id, family: "claude", version: parseVersion(CLAUDE_VERSION_PATTERN, id) ?? Infinity };
  const isRecentGpt = GPT_ALIAS_PATTERN.test(id) || getCompatFlag(model, "supportsExplicitPromptCacheMode");
  const version = isRecentGpt ? Infinity : parseVersion(GPT_VERSION_PATTERN, id);
  return version ? { id, family: "gpt", version } : { id, version: 0 };
}

export function getModelFacts(model: ModelEndpoint): ModelFacts {
  const identity = identifyModel(model);
  return FACT_TABLE.reduce(
    (facts, [matches, rowFacts]) => (matches(identity, model) ? { ...facts, ...rowFacts } : facts),
    DEFAULT_FACTS,
  );
}
