import { nudgeDetailsCodec } from "../../../src/session/format/codec.ts";
import { NUDGE_TYPE } from "../../../src/session/format/constants.ts";
import { BranchBuilder } from "../builder.ts";

/** Builds one finished turn of `stepCount` steps, each of about 2,400 calibrated tokens. */
export function buildTurn(stepCount) {
  const builder = new BranchBuilder().addUser("Task.");
  for (let index = 0; index < stepCount; index++) builder.addStep(`step${index}`);
  return builder.addReply("Done.");
}

export function addNudge(builder) {
  const details = { cause: "nudge", tokens: 0, savedTokens: 0, calibrationFactor: 1.2, underPressure: false };
  return builder.addMessage({
    role: "custom",
    customType: NUDGE_TYPE,
    content: "Compact now.",
    details: nudgeDetailsCodec.encode({ ...details, startedRun: false }),
  });
}

export const addChange = (builder, fields) =>
  builder.addRecord({ cause: "user", tokensBefore: 0, tokensAfter: 0, calibrationFactor: 1.2, edits: [], ...fields });
