// Detects the request constraints of a model endpoint. docs/pi.md documents the provider behavior.
import type { Api, Model } from "@earendil-works/pi-ai";
import { isLocalUrl } from "./local-host.ts";
import { getCompatFlag, getDescriptiveId, getModelFacts, type ModelEndpoint } from "./model-facts.ts";

/** The session's options that decide whether Pi requests `drop_block`. */
export interface ThinkingOptions {
  isThinkingOff?: boolean;
  awsRegion?: string;
}

const STRICT_TURNS_MODEL_PATTERN = /(mis|mix|dev|code|magi|mini)s?tral|gemma/i;
/** The models, among those that check the prefix, for which Pi's Bedrock adapter requests `drop_block`. */
const BEDROCK_DROP_BLOCK_PATTERN = /(opus|sonnet|haiku|fable)[-\s_.:]5/;
const GOV_CLOUD_MODEL_PATTERN = /^(us-gov\.|arn:aws-us-gov:)/i;
const GOV_CLOUD_REGION_PATTERN = /^us-gov-/i;

export const formatModelName = (model: Pick<Model<Api>, "provider" | "id">): string => `${model.provider}/${model.id}`;

/** Mistral and the chat templates of local servers require user and assistant turns to alternate. */
export function hasStrictTurns({ api, id, baseUrl = "", cost }: ModelEndpoint): boolean {
  if (api === "mistral-conversations" || STRICT_TURNS_MODEL_PATTERN.test(id)) return true;
  return api === "openai-completions" && (!cost?.input || isLocalUrl(baseUrl));
}

/** True if Pi's request tells the provider to drop a thinking block whose prefix has changed. */
function requestsDropBlock(model: ModelEndpoint, { isThinkingOff, awsRegion = "" }: ThinkingOptions): boolean {
  if (model.api === "bedrock-converse-stream") {
    const isGovCloud = GOV_CLOUD_REGION_PATTERN.test(awsRegion) || GOV_CLOUD_MODEL_PATTERN.test(model.id);
    const isThinkingOn = model.reasoning !== false && !isThinkingOff;
    return isThinkingOn && !isGovCloud && BEDROCK_DROP_BLOCK_PATTERN.test(getDescriptiveId(model));
  }
  // A model whose `thinkingLevelMap.off` is null cannot disable thinking.
  const disablesThinking = isThinkingOff && model.reasoning && model.thinkingLevelMap?.off !== null;
  return !model.api.startsWith("openai") && !!getCompatFlag(model, "supportsMidConvoEffort") && !disablesThinking;
}

/** True if a request to `model` is refused when it has a thinking block whose prefix has changed. */
export const bindsThinking = (model: ModelEndpoint, options: ThinkingOptions = {}): boolean =>
  getModelFacts(model).checksThinkingPrefix && !requestsDropBlock(model, options);
