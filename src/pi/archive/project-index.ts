// Keeps an index of the project's other sessions in memory, and reads again only the files that have changed.
import { basename } from "node:path";
import type { SessionHeader } from "@earendil-works/pi-coding-agent";
import { SessionArchive } from "../../search/archive/session-archive.ts";
import type { YieldIfBusy } from "../../search/engine/corpus.ts";
import { Vocabulary } from "../../search/engine/vocabulary.ts";
import { formatSingleLine } from "../../util/text.ts";
import { formatError } from "../notifier.ts";
import type { FamilyMember } from "./forks.ts";
import { getSessionKey, readSessionFile, type SessionFile } from "./session-files.ts";
import { readSessionTree } from "./session-tree.ts";

export interface IndexedSession extends FamilyMember {
  archive: SessionArchive;
}

interface CacheEntry {
  file: SessionFile;
  /** Undefined for a damaged file, and for one of another project. */
  session?: IndexedSession;
  problem?: string;
}

export type ProgressListener = (readCount: number, totalCount: number) => void;

/** The limit on the index and the text of all sessions. Older sessions are left out beyond it. */
const MAX_INDEX_BYTES = 512 * 2 ** 20;

export const getParentKey = (header: SessionHeader | null): string | undefined =>
  typeof header?.parentSession === "string" ? getSessionKey(header.parentSession) : undefined;

export class ProjectIndex {
  readonly #cwd: string;
  readonly #maxBytes: number;
  readonly #vocabulary = new Vocabulary();
  #entriesByPath = new Map<string, CacheEntry>();
  #files: SessionFile[] = [];
  #omittedFiles: SessionFile[] = [];
  #lastUpdate: Promise<unknown> = Promise.resolve();

  constructor(cwd: string, maxBytes = MAX_INDEX_BYTES) {
    this.#cwd = cwd;
    this.#maxBytes = maxBytes;
  }

  /** The sessions that are indexed as their files now are, newest first. */
  get sessions(): IndexedSession[] {
    return this.#files.flatMap((file) => this.#getCurrentEntry(file)?.session ?? []);
  }

  /** The damaged files, each with its reason. */
  get problems(): string[] {
    return this.#files.flatMap((file) => this.#getCurrentEntry(file)?.problem ?? []);
  }

  /** The files beyond the memory limit, newest first. */
  get omittedFiles(): readonly SessionFile[] {
    return this.#omittedFiles;
  }

  /** Makes `files`, newest first, the project's other sessions, and forgets all others. */
  setFiles(files: SessionFile[]): void {
    this.#files = files;
    const paths = new Set(files.map(({ path }) => path));
    this.#entriesByPath = new Map(this.#entriesByPath.entries().filter(([path]) => paths.has(path)));
  }

  /** Indexes the new and changed files. Concurrent calls run in turn, and an aborted one keeps what it finished. */
  update(yieldIfBusy: YieldIfBusy, onProgress?: ProgressListener): Promise<void> {
    const update = this.#lastUpdate.then(() => this.#indexFiles(yieldIfBusy, onProgress));
    this.#lastUpdate = update.catch(() => {});
    return update;
  }

  #getCurrentEntry({ path, size, modifiedTime }: SessionFile): CacheEntry | undefined {
    const entry = this.#entriesByPath.get(path);
    return entry?.file.size === size && entry.file.modifiedTime === modifiedTime ? entry : undefined;
  }

  async #indexFiles(yieldIfBusy: YieldIfBusy, onProgress?: ProgressListener): Promise<void> {
    const files = this.#files;
    let sessionBytes = 0;
    this.#omittedFiles = [];
    for (const [index, file] of files.entries()) {
      let entry = this.#getCurrentEntry(file);
      if (sessionBytes + this.#vocabulary.byteCount > this.#maxBytes && index > 0) {
        this.#omittedFiles = files.slice(index);
        for (const { path } of this.#omittedFiles) this.#entriesByPath.delete(path);
        return;
      }
      if (!entry) {
        onProgress?.(index, files.length);
        this.#entriesByPath.set(file.path, (entry = await this.#indexFile(file, yieldIfBusy)));
      }
      sessionBytes += entry.session?.archive.byteCount ?? 0;
    }
  }

  async #indexFile(file: SessionFile, yieldIfBusy: YieldIfBusy): Promise<CacheEntry> {
    try {
      const content = await readSessionFile(file, this.#cwd, yieldIfBusy);
      if (!content) return { file };
      const { sessionKey } = file;
      const { messages, editedKeys, title, titleKey } = await readSessionTree(content.entries, this.#cwd, yieldIfBusy);
      // The copy keeps the title from retaining the text that it was cut from.
      const archive = new SessionArchive({ sessionKey, title: structuredClone(title), titleKey }, this.#vocabulary);
      await archive.addMessages(messages, yieldIfBusy);
      return {
        file,
        session: {
          sessionKey,
          parentKey: getParentKey(content.header),
          archive,
          editedKeys,
          getCopyKeys: () => archive.getCopyKeys(),
        },
      };
    } catch (error) {
      // An abort rejects again here, and so is not taken for damage.
      await yieldIfBusy();
      return { file, problem: `${formatSingleLine(basename(file.path), 120)} (${formatError(error)})` };
    }
  }
}
