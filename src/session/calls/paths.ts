import { posix } from "node:path";
import { unescape as unescapeUrl } from "node:querystring";

/** The directories against which the paths in tool calls are resolved. */
export interface BaseDirectories {
  readonly cwd: string;
  readonly homeDirectory: string;
}

export interface FileReference {
  /** As the call gave it. */
  path: string;
  /** Absolute, with forward slashes. Two references name the same file if this is equal. */
  resolvedPath: string;
}

const ABSOLUTE_PATH_PATTERN = /^(\/|[a-z]:\/)/i;

export const normalizeSlashes = (path: string): string => path.replaceAll("\\", "/");

/** Resolves `path` as Pi's file tools do. Sessions move between systems, so Windows paths are recognized on all. */
export function resolveFile(path: string, { cwd, homeDirectory }: BaseDirectories): FileReference {
  const expandedPath = normalizeSlashes(path)
    .replace(/^~(?=\/|$)/, () => normalizeSlashes(homeDirectory))
    .replace(/^file:\/\/(?:\/(?=[a-z]:))?(.*)/is, (_url, urlPath: string) => unescapeUrl(urlPath));
  const baseDirectory = ABSOLUTE_PATH_PATTERN.test(expandedPath) ? "" : normalizeSlashes(cwd);
  return { path, resolvedPath: posix.join(baseDirectory, expandedPath) };
}
