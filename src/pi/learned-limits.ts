// Remembers the context limits that servers have enforced, for later sessions too.
import { hash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Api, Model } from "@earendil-works/pi-ai";
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { formatModelName } from "../provider/constraints.ts";
import type { LearnedLimit } from "../provider/overflow.ts";
import { ensureDataDirectory, OWNER_ONLY_MODE } from "./files.ts";

const FILE_NAME = "limits.json";
const DAY_MS = 86_400_000;
/** A server may be restarted with a larger limit, and only a new refusal shows the current one. */
const LIFETIME_MS = { stated: 7 * DAY_MS, guessed: DAY_MS };

type StoredLimits = Record<string, { tokens: number; expiresAt: number }>;

/** A limit no longer applies once the model's address or declared window changes. The address may hold a password. */
const getKey = (model: Model<Api>): string =>
  `${formatModelName(model)} ${hash("sha256", `${model.baseUrl} ${model.contextWindow}`).slice(0, 12)}`;

/** A missing or damaged file costs only one more refused request. */
function readLimits(): StoredLimits {
  try {
    const limits: StoredLimits = JSON.parse(readFileSync(join(getAgentDir(), "pleat", FILE_NAME), "utf8"));
    return Object.fromEntries(
      Object.entries(limits).filter(([, { tokens, expiresAt }]) => tokens > 0 && expiresAt > Date.now()),
    );
  } catch {
    return {};
  }
}

export class LearnedLimits {
  readonly #limits = readLimits();
  readonly #keysByModel = new WeakMap<Model<Api>, string>();

  getLimit(model: Model<Api>): number | undefined {
    return this.#limits[this.#keysByModel.getOrInsertComputed(model, getKey)]?.tokens;
  }

  setLimit(model: Model<Api>, { tokens, isStated }: LearnedLimit): void {
    this.#limits[getKey(model)] = { tokens, expiresAt: Date.now() + LIFETIME_MS[isStated ? "stated" : "guessed"] };
  }

  saveLimits(): void {
    writeFileSync(join(ensureDataDirectory(), FILE_NAME), JSON.stringify({ ...readLimits(), ...this.#limits }), {
      mode: OWNER_ONLY_MODE,
    });
  }
}
