// The settings, the model and Pi's own limits, resolved to plain values. No field is "auto" or a percentage.
import type { Message } from "./message.ts";

/** US dollars per token. */
export interface Prices {
  read: number;
  write: number;
  output: number;
}

export interface ModelLimits {
  /** "provider/id". */
  name: string;
  contextWindow: number;
  /** `contextWindow` comes from a refusal, so Pi, which knows only the declared one, compacts too late. */
  isLimitLearned?: boolean;
  /** Pi's reserve and the part that Pi keeps leave too little of this window to work in. */
  isSmallWindow: boolean;
  /** The estimated tokens that Pi's compaction keeps. */
  piKeepRecentTokens: number;
  piCompactionEnabled: boolean;
  /** The context size above which Pi's compaction should run. */
  usableTokens: number;
  /** The context size from which the window is under pressure. */
  pressureTokens: number;
  /** Undefined for a free or local model. */
  prices?: Prices;
  /** The cache keeps whatever precedes an edit. Otherwise an edit rewrites the whole conversation. */
  prefixCache: boolean;
  cacheLifetimeMs: number;
  /** The model declares `cacheLifetimeMs`; otherwise it is an assumption. */
  cacheDeclared: boolean;
  /** The request is under pressure from this many bytes of images, or this many images. */
  maxImageBytes: number;
  maxImages: number;
}

export interface CompactionConfig {
  keepRecentTokens: number;
  /** Only the newest group may take the recent part above this size. */
  maxRecentTokens: number;
  /** The recent part also ends where its images reach this size. */
  keepRecentBytes: number;
  maxCollapseTokens: number;
  workingSetTokens: number;
  /** The budget for the assistant text and records of the old part. */
  historyTokens: number;
  /** Above this size, old user messages lose their images and the middle of long text. */
  userTokens: number;
  /** The limit on skills, context files and protected output that stay whole. */
  instructionTokens: number;
  /** Above this size, the index offers to merge old notes. */
  noteMergeTokens: number;
  /** In lower case. */
  protectedTools: readonly string[];
}

export interface SchedulerConfig {
  /** The automatic schedule acts at this context size, whatever the prices. */
  sizeThreshold: number;
  /** Defined for a fixed schedule. */
  nudgeTokens?: number;
  nudgeStepTokens: number;
  autoFold: "fallback" | "always" | "never";
  /** Defined for a fixed idle delay; 0 disables the idle turn. */
  idleMs?: number;
  idleMinTokens: number;
}

export type CheckpointStage = "map" | "reduce" | "final";
export type ThinkingLevel = "off" | "minimal" | "low" | "medium" | "high" | "xhigh";

/** Limits on checkpoint requests to the model for which the config was resolved. */
export interface CheckpointConfig {
  chunkTokens: number;
  overlapTokens: number;
  outputTokens: Record<CheckpointStage, number>;
  thinkingLevel: ThinkingLevel;
  /** Tokens for reasoning, in addition to each of `outputTokens`. */
  thinkingTokens: number;
  extraPrompts: Record<CheckpointStage, string>;
  cacheSteps: boolean;
}

export interface DigestConfig {
  enabled: boolean;
  budgetTokens: number;
  /** The "provider/id" of the auxiliary model; empty for the session's model. */
  modelName: string;
  onFailure: "digest" | "session-model" | "cancel";
  checkpoint: CheckpointConfig;
}

export interface JournalConfig {
  mode: "off" | "inline" | "after";
  maxWords: number;
}

export interface RetrievalConfig {
  scope: "branch" | "project" | "off";
  maxTokens: number;
}

export interface ResolvedConfig {
  model: ModelLimits;
  compaction: CompactionConfig;
  scheduler: SchedulerConfig;
  digest: DigestConfig;
  journal: JournalConfig;
  retrieval: RetrievalConfig;
}

/** What providers refuse. It is separate from the config because it also depends on the branch's refusals. */
export interface ProviderConstraints {
  /** The provider refuses a user turn after a tool result or after another user turn. */
  strictTurns: boolean;
  /** True if the provider of `reply` refuses its thinking once anything before it has changed. */
  bindsThinking: (reply: Message) => boolean;
}
