import { expect, test } from "vitest";
import { parseShellCommand } from "../../../../src/session/calls/shell-command.ts";

test.each([
  ["git -C repo status", "read-only"],
  ["git config user.name", "read-only"],
  ["cd src; rg 'a|rm x' . | head", "read-only"],
  ['grep "a > b" file', "read-only"],
  ["env", "read-only"],
  ["find . -name '*.ts' | xargs wc -l", "read-only"],
  ["find . -exec grep -l x {} +", "read-only"],
  ["env CI=1 npm test", "unknown"],
  ["npx -y tsc", "unknown"],
  ["ls | xargs prettier --write", "unknown"],
  ["env -u HOME A=b git push", "side-effect"],
  ["sudo -u deploy rm -r cache", "side-effect"],
  ["git -C repo -c a=b push", "side-effect"],
  ["git config user.name Ada", "side-effect"],
  ["find . -name '*.log' -exec rm {} +", "side-effect"],
  ["ls | xargs -n 1 rm", "side-effect"],
  ["./scripts/deploy.sh staging", "side-effect"],
  ["docker run -d postgres", "side-effect"],
  ["Remove-Item build -Recurse", "side-effect"],
  ["npm run dev &", "side-effect"],
])("the effect of `%s` is %s", (script, effect) => {
  expect(parseShellCommand(script).effect).toBe(effect);
});

test("separates a leading absolute cd from the command", () => {
  expect(parseShellCommand('cd "C:/Users/Ada Lovelace/app" && npm test')).toMatchObject({
    directory: "C:/Users/Ada Lovelace/app",
    text: "npm test",
  });
});

test("finds every file that sed edits, in the directory of a relative cd", () => {
  expect(parseShellCommand("cd src && sed -i '' 's/a/b/' a.ts b.ts").changedPaths).toEqual(["src/a.ts", "src/b.ts"]);
});

test("does not take a heredoc's lines for commands", () => {
  expect(parseShellCommand("psql <<SQL\nrm -rf x | cat > y\nSQL")).toMatchObject({
    text: "psql <<SQL",
    effect: "unknown",
    hidesExitCode: false,
  });
});

test("keeps the output of a commit whose message is a heredoc", () => {
  expect(parseShellCommand("git commit -m \"$(cat <<'EOF'\nfix: a\nEOF\n)\"").printsContent).toBe(false);
});
