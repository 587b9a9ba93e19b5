import { expect, test } from "vitest";
import { extractOutline } from "../../../../src/session/calls/outline.ts";

const TYPESCRIPT = `import { a } from "./a.ts";
export const LIMIT = 4711;
const total = (LIMIT + 4711) * 2;
export const double = (value: number): number => multiply(value, 4711);
export type Mode = "value" | "other";
const usage = \`
function of this tool is a value
\`;
export async function loadTheme<T = Theme>(
  name: string, // a comment
  { retries = 4711 } = {},
): Promise<T> {
  register(
    name,
  );
  describe(name, () => {
    run();
  });
}
function compact(){return 4711}
export class Renderer extends Base {
  private draw(onDone: () => void): void { paint(4711); }
}`;
const PYTHON = `TOKEN = "value"
class Store(Base):
    """
    class that holds a value
    """
    def get(self, key: str, default=4711) -> int: return 4711
async def fetch(
    url,  # don't quote
    headers={"a": 4711},
):
    raise ValueError(
        url)`;
const GO = `var limit = 4711
type Server struct {
\tport int
}
func (s *Server) Start(done <-chan bool) (int, error) {
\tif ready(s) {
\t\treturn 4711, nil
\t}
}
func size() int { return 4711 }`;
const RUST = `pub const LIMIT: u32 = 4711;
pub struct Parser<'a> { text: &'a str }
impl<'a> Parser<'a> {
    pub fn parse(&mut self, text: &'a str) -> Result<Node<'a>, Error> { run(4711) }
}
pub const fn size() -> usize { 4711 }
fn main() {
    match parse(text) {
    }
}`;
const JAVA = `public class Cart implements Priced {
    private static final int LIMIT = compute(4711);
    @Override
    public Map<String, Integer> getTotals(List<Item> items) throws IOException {
        return compute(4711);
    }
    Cart(int size) { this.size = 4711; }
}`;
const C = `#define LIMIT 4711
static int count = 4711;
struct node { int value; };
int parse(const char *text);
static char *copy(const char *text)
{
    free(text);
    return create(4711);
}`;

test.each([
  [
    "a.ts",
    TYPESCRIPT,
    [
      "const LIMIT",
      "const total",
      "const double = (value: number): number =>",
      "type Mode",
      "const usage",
      "async function loadTheme<T=…>(name: string, { retries=…}=…): Promise<T>",
      "function compact()",
      "class Renderer extends Base",
      "draw(onDone: () => void): void",
    ],
  ],
  [
    "a.py",
    PYTHON,
    ["class Store(Base)", "def get(self, key: str, default=…) -> int", "async def fetch(url, headers=…)"],
  ],
  [
    "a.go",
    GO,
    ["var limit", "type Server struct", "func (s *Server) Start(done <-chan bool) (int, error)", "func size() int"],
  ],
  [
    "a.rs",
    RUST,
    [
      "pub const LIMIT: u32",
      "pub struct Parser<'a>",
      "impl<'a> Parser<'a>",
      "pub fn parse(&mut self, text: &'a str) -> Result<Node<'a>, Error>",
      "pub const fn size() -> usize",
      "fn main()",
    ],
  ],
  [
    "Cart.java",
    JAVA,
    [
      "class Cart implements Priced",
      "Map<String, Integer> getTotals(List<Item> items) throws IOException",
      "Cart(int size)",
    ],
  ],
  ["a.c", C, ["struct node", "int parse(const char *text)", "static char *copy(const char *text)"]],
  ["notes.md", "function of this page", []],
])("lists the signatures of %s, without bodies or values", (path, source, expected) => {
  expect(extractOutline(path, source, 1500)).toEqual(expected);
});

test("ignores line numbers", () => {
  expect(extractOutline("a.ts", "     1\tclass A {\n     2\t  run() {}\n     3\t}", 300)).toEqual(["class A", "run()"]);
});

test("prefers top-level functions, and counts what does not fit", () => {
  const source = "const a = 1;\nconst b = 2;\nfunction run() {}";
  expect(extractOutline("a.ts", source, 15)).toEqual(["function run()", "+2 more"]);
});
