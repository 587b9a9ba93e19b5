// Fixtures for tests of automatic retrieval.
import { createStep, generateLines } from "./example.ts";

export const FACT = "The staging database listens on port 6543, because pgbouncer holds the default one.";
export const QUESTION = "Which port does the staging database listen on?";
export const RETRIEVAL_MARKER = "[pi-pleat] Quoted history";

/** Returns an output with `fact` in its middle, which no record or digest quotes. */
export const embedFact = (fact, tokens = 1500) =>
  `${generateLines("head", tokens / 2)}\n\n${fact}\n\n${generateLines("tail", tokens / 2)}`;

/** Returns the text of each retrieval on the branch: its own message, or the text appended to a queued prompt. */
export const getRetrievals = (pi) =>
  pi.branch.flatMap(({ customType, content, data }) => {
    if (customType === "pleat-retrieval") return [content];
    return customType === "pleat" && data?.kind === "retrieval"
      ? data.edits.flatMap(({ form }) => form.retrieved ?? [])
      : [];
  });

/** Returns a function that queues a prompt with `method` while the model writes the result of `createReply`. */
export const createQueuedDelivery =
  (method, createReply = () => "Done.") =>
  (pi, text, ...replies) =>
    pi.prompt("Go on.", async () => (await pi.session[method](text), createReply()), ...replies);

/** The ways in which a prompt reaches the model. Each takes `(pi, text, ...replies)`. */
export const DELIVERIES = {
  normal: (pi, text, ...replies) => pi.prompt(text, ...replies),
  steered: createQueuedDelivery("steer", () => createStep("running", 10)),
  "follow-up": createQueuedDelivery("followUp"),
};
