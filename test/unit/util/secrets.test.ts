import { expect, test } from "vitest";
import { findSecretSpans, redactSecrets } from "../../../src/util/secrets.ts";
import { SECRET_FORMS } from "../../support/secret-forms.ts";

test.each(SECRET_FORMS)("redactSecrets replaces only the value in %j", (form) => {
  for (const value of ["abc123def", "plumtree", "Tr0ub4dor!x", "correct-horse-battery"])
    expect(redactSecrets(form.replace("§", value))).toBe(form.replace("§", "[secret]"));
});

test.each([
  ["the password is §.", "hunter22"],
  ["The password for the staging database is §, as before", "correct-horse-battery"],
  ["I changed the API key to §", "abc123def"],
  ["log in with password § first", "hunter22"],
  ["| password | § |", "hunter22"],
  ["password: §", "correct horse battery"],
  ['password: "§"', 'a \\" b'],
  ['token: "§"', "a1".repeat(2000)],
  ["postgres://admin:§@db/main", "p@ss:w0rd"],
  ["postgres://admin:§@db/main", "ab/cd+ef"],
  ['{"auths": {"example.test": {"auth": "§"}}}', "YXBwOnB3MQ=="],
  ["Cookie: §", "session=abc; theme=dark"],
  ["app:§", `$apr1$${"ab/".repeat(9)}`],
  ["-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----", "MIIabcdefgh/ijkl\nmnopqrst=="],
  ["§", "wJalrXUtn/K7MDENG/abc123defPxRfiCYEXAMPL"],
  ["git push §", `ghp_${"X".repeat(36)}`],
  ["use §", `glpat-${"X".repeat(20)}`],
  ["use §", "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"],
  ["use §", "abc123defQ9z8Y7x6W5v4U3t2"],
])("redactSecrets replaces only the value in %j", (form, value) => {
  expect(redactSecrets(form.replace("§", () => value))).toBe(form.replace("§", "[secret]"));
});

test.each([
  "npm test -- tokenizer.test.ts",
  "const calculateContextTokensForBase64Images = convertUtf8ToBase64String",
  `git show ${"a1".repeat(20)}`,
  `sha256:${"a1".repeat(32)}`,
  `"integrity": "sha512-${"a1Z".repeat(28)}=="`,
  "id 123e4567-e89b-12d3-a456-426614174000",
  "function login(user: string, password: string): Token {",
  "const token = tokens[index];",
  "const password = await readPassword();",
  "  password: user.password,",
  "connect(password=password)",
  'password = input("Password: ")',
  "password: ${DB_PASSWORD}",
  "DB_PASSWORD_FILE=/run/secrets/db",
  "max_tokens: 4096",
  "if (password === other) return;",
  "The password is required, and the token is invalid.",
  "Basic authentication is enabled",
  "PWD=/home/app",
  "--- PASS: TestParse2 (0.00s)",
  "docker run -u 1000:1000 -p 8080:80 app",
  "http://localhost:3000/@scope/name",
  "2001:db8:8500:a3ff:beef:1:2:3",
  "npm_config_user_agent",
  "password: [secret]",
  "const CHARS_PER_TOKEN = 4;",
  "  apiKey: Type.Optional(Type.String({",
  "{ auth: { apiKey: credential.key } }",
])("redactSecrets returns %s unchanged", (text) => expect(redactSecrets(text)).toBe(text));

test("findSecretSpans returns sorted spans and merges those that overlap", () => {
  expect(findSecretSpans(`a://u:pw@h TOKEN=ghp_${"X1".repeat(18)}`)).toEqual([
    { start: 6, end: 8 },
    { start: 17, end: 57 },
  ]);
});

test.each([
  "eyJ-",
  "sk-",
  "a",
  "a1",
  "a1/",
  " ",
  "\n",
  "://a:",
  "://a:b",
  ":",
  ":1234:a:",
  "mysql ",
  " -p",
  "1",
  "echo ",
  " -u a",
  "key",
  "token ",
  "token=",
  "token:a(",
  'token="',
  "password ",
  "<password>",
  "password for ",
  "password:\n ",
  "identified by '",
  "Bearer ",
  "-----BEGIN PRIVATE KEY-----",
  "kind: Secret\ndata:\n ",
  "$2a$",
])("findSecretSpans finds a secret after 1 MB of %j", (unit) => {
  const text = `${unit.repeat(1_000_000 / unit.length)}\n${";\n".repeat(300)}password: "abc123def"`;
  expect(findSecretSpans(text).at(-1)).toEqual({ start: text.length - 10, end: text.length - 1 });
});
