// Everything that `recall` reaches outside the current branch: this session's other branches, and other sessions.
import { homedir } from "node:os";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ArchiveRange } from "../../search/archive/ids.ts";
import { redactLabel, type SessionLabel, type TreeMessage } from "../../search/archive/messages.ts";
import { readNeighbors, readTreeMessages } from "../../search/archive/read.ts";
import { SessionArchive } from "../../search/archive/session-archive.ts";
import type { Filter } from "../../search/arguments.ts";
import type { YieldIfBusy } from "../../search/engine/corpus.ts";
import { Vocabulary } from "../../search/engine/vocabulary.ts";
import type { HitCorpus } from "../../search/hits.ts";
import type { ReadResult } from "../../search/read.ts";
import { formatTimestamp } from "../../search/sources.ts";
import type { BranchState } from "../../session/branch-state.ts";
import { mergeRanges } from "../../util/range.ts";
import { formatCount } from "../../util/text.ts";
import { assignOwners } from "./forks.ts";
import { getParentKey, ProjectIndex } from "./project-index.ts";
import {
  getSessionDirectory,
  getSessionKey,
  listSessionFiles,
  readSessionFile,
  type SessionFile,
} from "./session-files.ts";
import { getCopyKey, isExternallyEdited, readSessionTree } from "./session-tree.ts";

export interface ArchiveCorpora {
  corpora: HitCorpus[];
  /** What the search does not cover, as sentences for the model. */
  warnings: string[];
}

export interface ArchiveRead {
  results: ReadResult[];
  /** The shortened messages around a single result. */
  neighbors: ReadResult[];
}

interface OtherBranches {
  archive: SessionArchive;
  editedKeys: ReadonlySet<number>;
}

const MAX_NAMED_FILES = 5;

const getCurrentKey = ({ sessionManager }: ExtensionContext): string =>
  getSessionKey(sessionManager.getSessionFile() ?? sessionManager.getSessionId());

export class Archive {
  readonly #pi: ExtensionAPI;
  readonly #projectIndex: ProjectIndex;
  /** The set of other branches changes only with a navigation, which replaces the state. */
  readonly #otherBranchesByState = new WeakMap<BranchState, OtherBranches>();

  constructor(pi: ExtensionAPI, cwd: string, maxIndexBytes?: number) {
    this.#pi = pi;
    this.#projectIndex = new ProjectIndex(cwd, maxIndexBytes);
  }

  /** Lists the project's sessions, and returns their index, which is yet to be updated. */
  async listProject(ctx: ExtensionContext): Promise<ProjectIndex> {
    this.#projectIndex.setFiles(await this.#listOtherFiles(ctx));
    return this.#projectIndex;
  }

  async getSessionCorpus(
    state: BranchState,
    filter: Filter,
    ctx: ExtensionContext,
    yieldIfBusy: YieldIfBusy,
  ): Promise<HitCorpus> {
    let otherBranches = this.#otherBranchesByState.get(state);
    if (!otherBranches) {
      const { sessionManager, cwd } = ctx;
      const { messages, editedKeys } = await readSessionTree(
        sessionManager.getEntries(),
        cwd,
        yieldIfBusy,
        sessionManager.getBranch(),
      );
      const archive = new SessionArchive({ sessionKey: getCurrentKey(ctx) }, new Vocabulary());
      await archive.addMessages(messages, yieldIfBusy);
      this.#otherBranchesByState.set(state, (otherBranches = { archive, editedKeys }));
    }
    return otherBranches.archive.getCorpus(filter, state.log);
  }

  /** Returns the other sessions, as far as they are indexed. Call `getSessionCorpus` first. */
  getProjectCorpora(state: BranchState, filter: Filter, ctx: ExtensionContext): ArchiveCorpora {
    const { sessions, problems, omittedFiles } = this.#projectIndex;
    const ownersBySession = this.#assignOwners(ctx);
    const projectEditedKeys = this.#collectEditedKeys([
      ...(this.#otherBranchesByState.get(state)?.editedKeys ?? []),
      ...state.log.nodes
        .filter(isExternallyEdited)
        .map(({ entryId }) => getCopyKey(ctx.sessionManager.getEntry(entryId)!)),
    ]);
    const corpora = sessions.map(({ sessionKey, archive, editedKeys }) => {
      const owners = ownersBySession.get(sessionKey);
      return archive.getCorpus(
        filter,
        { cwd: ctx.cwd, homeDirectory: homedir() },
        owners && {
          isCopy: (copyKey) => owners.get(copyKey) !== sessionKey,
          isHidden: (copyKey) => projectEditedKeys.has(copyKey) && !editedKeys.has(copyKey),
        },
      );
    });
    const warnings: string[] = [];
    if (problems.length)
      warnings.push(
        `Skipped ${formatCount(problems.length, "damaged session file")}: ${problems.slice(0, MAX_NAMED_FILES).join(", ")}.`,
      );
    if (omittedFiles.length) {
      const date = formatTimestamp(omittedFiles[0]!.modifiedTime).slice(0, 10);
      warnings.push(
        `Left out the ${formatCount(omittedFiles.length, "oldest session file")}, from ${date} back: the index is at its memory limit.`,
      );
    }
    return { corpora, warnings };
  }

  /** Throws if an ID names no session of this project. */
  async readMessages(
    ranges: readonly ArchiveRange[],
    ctx: ExtensionContext,
    yieldIfBusy: YieldIfBusy,
  ): Promise<ArchiveRead> {
    const read: ArchiveRead = { results: [], neighbors: [] };
    for (const [sessionKey, sessionRanges] of Map.groupBy(ranges, (range) => range.sessionKey)) {
      const { label, messages } = await this.#openSession(sessionKey, ctx, yieldIfBusy);
      for (const range of mergeRanges(sessionRanges))
        read.results = read.results.concat(readTreeMessages(label, messages, range));
      const [{ from, to }] = sessionRanges as [ArchiveRange];
      if (ranges.length === 1 && from === to) read.neighbors = readNeighbors(label, messages, from);
    }
    return read;
  }

  async #listOtherFiles(ctx: ExtensionContext): Promise<SessionFile[]> {
    const currentKey = getCurrentKey(ctx);
    return (await listSessionFiles(getSessionDirectory(this.#pi, ctx))).filter(
      ({ sessionKey }) => sessionKey !== currentKey,
    );
  }

  /** Returns the copy keys of the messages that another extension has edited in any session. */
  #collectEditedKeys(currentKeys: Iterable<number>): Set<number> {
    return new Set([...currentKeys, ...this.#projectIndex.sessions.flatMap(({ editedKeys }) => [...editedKeys])]);
  }

  /** The current session owns all that it has. Among the others, the oldest does. */
  #assignOwners(ctx: ExtensionContext): Map<string, Map<number, string>> {
    const { sessionManager } = ctx;
    const currentMember = {
      sessionKey: getCurrentKey(ctx),
      parentKey: getParentKey(sessionManager.getHeader()),
      get editedKeys() {
        return new Set(sessionManager.getEntries().map(getCopyKey));
      },
      getCopyKeys: () => [],
    };
    return assignOwners([currentMember, ...this.#projectIndex.sessions.reverse()]);
  }

  async #openSession(
    sessionKey: string,
    ctx: ExtensionContext,
    yieldIfBusy: YieldIfBusy,
  ): Promise<{ label: SessionLabel; messages: TreeMessage[] }> {
    const { sessionManager, cwd } = ctx;
    if (sessionKey === getCurrentKey(ctx))
      return {
        label: { sessionKey },
        messages: (await readSessionTree(sessionManager.getEntries(), cwd, yieldIfBusy)).messages,
      };
    const file = (await this.#listOtherFiles(ctx)).find((candidate) => candidate.sessionKey === sessionKey);
    const content = file && (await readSessionFile(file, cwd, yieldIfBusy));
    if (!content)
      throw new Error(`No session of this project has the ID ${sessionKey}. It may have been deleted: search again.`);
    const { messages, title, titleKey, editedKeys } = await readSessionTree(content.entries, cwd, yieldIfBusy);
    // An edit in a fork also hides the copy here. After a restart, only an update of the index finds it.
    await (await this.listProject(ctx)).update(yieldIfBusy);
    const currentTree = await readSessionTree(sessionManager.getEntries(), cwd, yieldIfBusy);
    const hiddenKeys = this.#collectEditedKeys(currentTree.editedKeys).difference(editedKeys);
    return {
      label: redactLabel({ sessionKey, title, titleKey }, (copyKey) => hiddenKeys.has(copyKey)),
      messages: messages.filter(({ copyKey }) => !hiddenKeys.has(copyKey)),
    };
  }
}
