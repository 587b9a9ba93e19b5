// Session actions for the property test. Each draws its parameters from `random` and is valid in any state.
import { AGENTS, createCompactCall, findNudge, parseUnits } from "../../../src/replay/agents.ts";
import { createCall, createFailure, getWireText, waitForAbort } from "../../../src/replay/provider.ts";
import {
  createCallWithOutput,
  createText,
  createThinking,
  generateLines,
  PIXEL,
  waitUntil,
} from "../../support/example.ts";
import { getNumberedEntries } from "../../support/invariants.ts";

/** The server of the model `limited` refuses larger requests, although the model declares a larger window. */
const SERVER_LIMIT = 24_576;
const exceedsServerLimit = ({ model, tokens }) => model.id === "limited" && tokens > SERVER_LIMIT;

const generateOutput = (random, tag) =>
  random.pick([
    generateLines(tag, 400 + random.nextInt(2500)),
    generateLines(tag, 1500),
    "ok 😀",
    { content: [PIXEL, createText(tag)] },
    { content: [createText(`Error: ${generateLines(tag, 300)}`)], isError: true },
  ]);

function generateStep(random) {
  const calls = Array.from({ length: random.pick([1, 1, 1, 2, 3]) }, () =>
    createCallWithOutput(generateOutput(random, random.nextTag()), random.pick(["fetch", "fetch", "fetch", "todo"]), {
      body: random.pick(["a", "b", generateLines(random.nextTag(), 900)]),
    }),
  );
  return [
    ...random.pick([[], [createThinking(`musing ${random.nextTag()}`)], [createText(`Saying ${random.nextTag()}.`)]]),
    ...calls,
  ];
}

const generateJournalEntry = (random) =>
  `<journal>\nResult: did ${random.nextTag()}\nRule: keep ${random.nextTag()}\n</journal>`;
const generateFinalReply = (random) =>
  random.pick([
    "Done.",
    generateLines(random.nextTag(), 500),
    [createThinking(`musing ${random.nextTag()}`), createText("Done.")],
    `Done.\n\n${generateJournalEntry(random)}`,
  ]);
const answerNudge = (random, request) => findNudge(request) && random.pick(Object.values(AGENTS))(findNudge(request));

function generateRange(pi, random) {
  const from = 1 + random.nextInt(getNumberedEntries(pi.branch).length + 1);
  return `${from}-${from + random.pick([0, 1, 1, 3, 8, 99])}`;
}

/** Folds in most cases, then returns a question about an old output. The tag of a redacted one is a secret. */
async function prepareQuestion(pi, random) {
  if (random.nextInt(3)) await pi.prompt("/pleat fold");
  const outputs = pi.branch.flatMap(({ message }) => (message?.role === "toolResult" ? getWireText(message) : []));
  const tags = outputs
    .slice(0, -2)
    .flatMap((text) => /^tagName\d+x(?= line)/.exec(text) ?? [])
    .filter((tag) => !pi.invariants.secrets.includes(tag));
  return `What did ${random.pick(tags) ?? "it"} say in line 0012?`;
}

const runTurn = (pi, random, ...extraReplies) => runPrompt(pi, random, `Request ${random.nextTag()}.`, extraReplies);

/** Runs a turn of up to 4 steps with `extraReplies` inserted at a random index. A random agent answers each nudge. */
async function runPrompt(pi, random, prompt, extraReplies, images = random.pick([[], [], [], [PIXEL]])) {
  const queue = Array.from({ length: random.nextInt(5) }, () => generateStep(random));
  queue.splice(random.nextInt(queue.length + 1), 0, ...extraReplies);
  const { respond } = pi;
  pi.respond = (request) => {
    if (request.kind !== "turn" || exceedsServerLimit(request)) return respond(request);
    const next = answerNudge(random, request) || (queue.shift() ?? generateFinalReply(random));
    return typeof next === "function" ? next(request) : next;
  };
  await pi.session.prompt(prompt, { images });
  await pi.settle();
  pi.respond = respond;
}

const hasSessionFile = (pi) => pi.branch.some(({ message }) => message?.role === "user");

/** Calls `navigate` with a random entry ID. Clears redacted secrets, since a redaction applies to one branch only. */
async function navigateToRandomEntry(pi, random, navigate) {
  const from = pi.branch.findIndex(({ message }) => message?.role === "assistant");
  pi.invariants.secrets = pi.invariants.secrets.filter((secret) => secret.startsWith("unseen"));
  pi.invariants.resetPreviousRequest();
  await navigate(random.pick(pi.branch.slice(from)).id);
}

const createIndexResponder = (random) => (request) => {
  const units = parseUnits(request.text.slice(request.text.lastIndexOf("Context is")));
  const sampleRanges = () => units.filter(() => random.nextInt(3)).map((unit) => unit.range);
  const collapse = sampleRanges().map((unitRange) => ({ range: unitRange, note: `Note ${random.nextTag()}.` }));
  const compactReply = createCompactCall({
    collapse,
    fold: sampleRanges(),
    trim: sampleRanges().slice(0, 1),
    note: random.pick([undefined, `Plan ${random.nextTag()}.`]),
  });
  return random.nextInt(4) ? compactReply : [...generateStep(random), ...compactReply];
};

async function runIdleTurn(pi, random) {
  const interrupted = random.nextInt(3) === 0;
  const answer = (request) =>
    answerNudge(random, request) ?? random.pick(["Chatter.", generateStep(random), createFailure("400 no")]);
  pi.replies.push(interrupted ? waitForAbort : answer);
  await pi.clock.advanceTime(6 * 60_000, () =>
    waitUntil(() => pi.session.isIdle || (interrupted && !pi.replies.length)),
  );
  pi.replies.length = 0;
  if (interrupted) await pi.session.prompt(`Back ${random.nextTag()}.`);
}

async function applyExternalEdit(pi, random) {
  const target = random.pick(pi.branch.filter(({ message }) => message?.toolName === "fetch"));
  if (!target) return;
  const [secret] = /tagName\d+x/.exec(JSON.stringify(target.message.content)) ?? [];
  const unsubscribe = pi.externalApi.on("agent_before_settle", ({ entries }) => {
    unsubscribe();
    return { entries: [...entries, pi.invariants.createExternalEdit(target.id, `[redacted ${random.nextTag()}]`)] };
  });
  await pi.prompt(`Request ${random.nextTag()}.`);
  unsubscribe();
  const edited = pi.branch.some(
    ({ targetId, replacement }) => targetId === target.id && JSON.stringify(replacement).includes("[redacted"),
  );
  // Summaries, quotations and recall results hold independent copies that this edit does not redact.
  const copied = pi.branch.some(
    (other) =>
      other !== target &&
      other.customType !== "pleat" &&
      other.type !== "context_edit" &&
      JSON.stringify(other).includes(secret),
  );
  if (secret && edited && !copied) pi.invariants.secrets.push(secret);
}

async function requestCompaction(pi, random) {
  await pi.prompt("/compact-in-place", (request) => answerNudge(random, request) ?? "No.");
  pi.replies.length = 0;
}

async function pasteTexts(pi, random) {
  for (let count = 1 + random.nextInt(4); count > 0; count--)
    await runPrompt(pi, random, generateLines(random.nextTag(), random.pick([600, 2500, 5000])), []);
}

async function pasteImages(pi, random) {
  for (let count = 1 + random.nextInt(4); count > 0; count--)
    await runPrompt(pi, random, `See ${random.nextTag()}.`, [], Array(1 + random.nextInt(2)).fill(PIXEL));
}

const generateLargeStep = (random) =>
  Array.from({ length: 2 + random.nextInt(3) }, () =>
    createCallWithOutput(
      random.nextInt(4)
        ? generateLines(random.nextTag(), random.pick([6000, 14_000]))
        : { content: [createText(random.nextTag()), PIXEL, PIXEL, PIXEL] },
    ),
  );

const switchModel = (pi, id) => pi.session.setModel(pi.session.modelRuntime.getModel("scripted", id));

const FOLD_ALL = { fold: ["1-999"] };

export const ACTIONS = {
  prompt: (pi, random) => runTurn(pi, random),
  longPrompt: (pi, random) => runTurn(pi, random, generateStep(random), generateStep(random), generateStep(random)),
  pastedText: pasteTexts,
  pastedImages: pasteImages,
  largeParallelCalls: (pi, random) => runTurn(pi, random, generateLargeStep(random)),
  async lowerServerLimit(pi, random) {
    await switchModel(pi, "limited");
    await runTurn(pi, random, generateStep(random), generateLargeStep(random));
  },
  providerError: (pi, random) =>
    runTurn(pi, random, createFailure(random.pick(["400 refused", "500 server error", "400 bad thinking signature"]))),
  overflow: (pi, random) => runTurn(pi, random, createFailure("prompt is too long: 9 tokens > 8 maximum")),
  abortReply: (pi, random) => runTurn(pi, random, (request) => (void pi.session.abort(), waitForAbort(request))),
  abortTool: (pi, random) =>
    runTurn(pi, random, [
      ...random.pick([[], createCompactCall(FOLD_ALL)]),
      createCallWithOutput(() => (void pi.session.abort(), { content: [createText("stopped")] })),
    ]),
  steer: (pi, random) =>
    runTurn(
      pi,
      random,
      async () => (
        await pi.session.steer(`Steer ${random.nextTag()}.`),
        random.pick([generateStep(random), createCompactCall(FOLD_ALL)])
      ),
    ),
  followUp: (pi, random) =>
    runTurn(pi, random, async () => (await pi.session.followUp(`Then ${random.nextTag()}.`), generateStep(random))),
  async question(pi, random) {
    const extraReplies = random.pick([[], [], [createCompactCall(FOLD_ALL)], [createFailure("400 refused")]]);
    await runPrompt(pi, random, await prepareQuestion(pi, random), extraReplies);
  },
  async queuedQuestion(pi, random) {
    const question = await prepareQuestion(pi, random);
    await runTurn(pi, random, async () => {
      await pi.session[random.pick(["steer", "followUp"])](question);
      return random.pick([generateStep(random), createCompactCall(FOLD_ALL), "Done."]);
    });
  },
  shell: (pi, random) =>
    pi.session.recordBashResult(`echo ${random.nextTag()}`, {
      output: generateLines(random.nextTag(), 300),
      exitCode: 0,
    }),
  hiddenShell(pi, random) {
    pi.invariants.secrets.push(`unseen${random.nextTag()}`);
    pi.session.recordBashResult(
      "cat key",
      { output: pi.invariants.secrets.at(-1), exitCode: 0 },
      { excludeFromContext: true },
    );
  },
  toolChange: (pi, random) =>
    pi.session.setActiveToolsByName([
      "fetch",
      "todo",
      "recall",
      "compact_in_place",
      ...random.pick([[], ["read"], ["ls"]]),
    ]),
  promptChange: (pi, random) => void (pi.addendum = `Guideline ${random.nextTag()}.`),
  modelSwitch: (pi, random) => switchModel(pi, random.pick(pi.options.models).id),
  compaction: (pi, random) =>
    runTurn(pi, random, [createCall("compact_in_place", { action: "index" })], createIndexResponder(random)),
  guessedCompaction: (pi, random) =>
    runTurn(
      pi,
      random,
      createCompactCall(
        random.pick([
          { collapse: [{ range: generateRange(pi, random), note: `Note ${random.nextTag()}.` }] },
          { fold: [generateRange(pi, random)], keep: [generateRange(pi, random)] },
          { trim: [generateRange(pi, random)] },
        ]),
      ),
    ),
  refusedCompaction: (pi, random) => runTurn(pi, random, createCompactCall(FOLD_ALL), createFailure("400 refused")),
  compactionRequest: requestCompaction,
  command: (pi, random) =>
    pi.prompt(
      `/pleat ${random.pick(["fold", `fold ${generateRange(pi, random)}`, `trim ${generateRange(pi, random)}`, `collapse ${generateRange(pi, random)} Note ${random.nextTag()}.`, "status", "digest"])}`,
    ),
  undo: (pi) => pi.prompt("/pleat undo"),
  redo: async (pi, random) => {
    for (const command of random.pick([["redo"], ["undo", "redo"], ["undo", "undo", "redo", "redo"]]))
      await pi.prompt(`/pleat ${command}`);
  },
  noteEdit: (pi, random) =>
    pi.prompt(`/pleat note ${random.pick(["session", generateRange(pi, random)])} Edited ${random.nextTag()}.`),
  pin: (pi, random) =>
    pi.prompt(
      `/pleat ${random.pick([`pin ${generateRange(pi, random)}`, `pin "Rule ${random.nextTag()}"`, `unpin ${generateRange(pi, random)}`, "unpin all"])}`,
    ),
  journal: (pi, random) =>
    pi.prompt(
      `/pleat ${random.pick(["settings journal inline", "settings journal after", "settings journal off", "repair"])}`,
    ),
  toggle: (pi, random) => pi.prompt(`/pleat ${random.pick(["on", "on", "off"])}`),
  idleTurn: runIdleTurn,
  recall: (pi, random) =>
    runTurn(pi, random, [createCall("recall", random.pick([{ query: "Saying" }, { ids: ["1"] }]))]),
  reload: (pi) => pi.session.reload(),
  resume: (pi) => hasSessionFile(pi) && pi.reopen(),
  fork: (pi, random) => navigateToRandomEntry(pi, random, (id) => pi.runtime.fork(id, { position: "at" })),
  treeNavigation: (pi, random) =>
    navigateToRandomEntry(pi, random, (id) => pi.session.navigateTree(id, { summarize: random.nextInt(2) === 0 })),
  piCompaction: (pi, random) =>
    pi.session.compact(random.pick([undefined, undefined, "the focus"])).catch((error) => {
      if (!/Nothing to compact|Already compacted/.test(error.message)) throw error;
    }),
  externalEdit: applyExternalEdit,
};

export const createDefaultResponder = (random) => (request) => {
  if (exceedsServerLimit(request))
    return createFailure(
      `400 request (${request.tokens} tokens) exceeds the available context size (${SERVER_LIMIT} tokens)`,
    );
  if (request.kind === "turn") return "Done.";
  return request.text.includes("journal entry for")
    ? random.pick([generateJournalEntry(random), "No.", createFailure("500 no")])
    : "A summary.";
};
