// Reads a provider's variables as Pi does: the `env` of its stored API key overrides the process environment.
import { readStoredCredential } from "@earendil-works/pi-coding-agent";
import type { CacheRetention } from "../provider/cache-policy.ts";

export interface ProviderEnvironment {
  cacheRetention: CacheRetention;
  awsRegion?: string;
}

/** Reads `auth.json`, because resolving the provider's authentication can run a command or refresh a token. */
export function readProviderEnvironment(provider: string): ProviderEnvironment {
  const credential = readStoredCredential(provider);
  const storedVariables = credential?.type === "api_key" ? credential.env : undefined;
  const getVariable = (name: string): string | undefined => storedVariables?.[name] || process.env[name];
  return {
    cacheRetention: getVariable("PI_CACHE_RETENTION") === "long" ? "long" : "short",
    awsRegion: getVariable("AWS_REGION") || getVariable("AWS_DEFAULT_REGION"),
  };
}
