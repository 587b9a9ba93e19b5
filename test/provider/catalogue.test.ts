import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { expect, test } from "vitest";
import { resolveConfig } from "../../src/pi/config.ts";
import { resolveSettings } from "../../src/pi/settings/resolve.ts";
import { computeCompactionCost, countCompactableTokens } from "../../src/scheduler/costs.ts";
import { computeCostRatio, decideCompaction } from "../../src/scheduler/decide.ts";
import { computeIdleDelay } from "../../src/scheduler/idle.ts";
import { buildTurn } from "../unit/scheduler/fixtures.ts";

test.each(["short", "long"])(
  "with %s retention, every model in Pi's catalogue has finite costs, and compacts below its window",
  (retention) => {
    const { values } = resolveSettings([]);
    const builder = buildTurn(20);
    const models = builtinModels().getModels();
    const failures = models.flatMap((model) => {
      const config = resolveConfig(values, model, undefined, retention);
      const { name, contextWindow, usableTokens, pressureTokens, prices, cacheLifetimeMs } = config.model;
      const { sizeThreshold } = config.scheduler;
      const snapshot = builder.createSnapshot(config);
      const compactableTokens = countCompactableTokens(snapshot);
      const costs = prices
        ? [
            computeCompactionCost(snapshot, prices, compactableTokens),
            computeCostRatio(snapshot, compactableTokens, true),
          ]
        : [];
      const incomingTokens = Math.max(0, sizeThreshold - snapshot.tokens + 1);
      const checks = {
        thresholds: 0 < sizeThreshold && sizeThreshold <= pressureTokens && pressureTokens < usableTokens,
        window: usableTokens < contextWindow && contextWindow === model.contextWindow,
        prices: !prices || prices.write >= prices.read,
        costs: costs.every((cost) => Number.isFinite(cost) && cost >= 0),
        idleDelay: (computeIdleDelay(config) ?? 0) < cacheLifetimeMs,
        decision: decideCompaction(snapshot, { turnStart: true, incomingTokens }).action !== "wait",
      };
      return Object.entries(checks).flatMap(([checkName, hasPassed]) => (hasPassed ? [] : [`${name}: ${checkName}`]));
    });
    expect(models.length).toBeGreaterThan(1000);
    expect(failures).toEqual([]);
  },
);
