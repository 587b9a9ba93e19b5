import { expect, test, vi } from "vitest";
import { Notifier } from "../../../src/pi/notifier.ts";
import { TurnEndQueue } from "../../../src/pi/turn-end-queue.ts";

const createTask = (content) => () => ({ content });
const getContents = (entries) => entries.map((entry) => entry.content);

function createQueue(...tasks) {
  const queue = new TurnEndQueue();
  for (const task of tasks) queue.enqueueTask(task);
  const notifier = new Notifier();
  const warnOnce = vi.spyOn(notifier, "warnOnce").mockReturnValue();
  const runTasks = (entries = []) => queue.runTasks({ sessionManager: {} }, { entries }, notifier);
  return { runTasks, warnOnce };
}

test("runTasks returns the added entries in enqueue order, and empties the queue", async () => {
  const { runTasks } = createQueue(
    async () => ({ content: "a" }),
    () => undefined,
    createTask("b"),
  );
  expect(await runTasks()).toEqual([
    { type: "custom_message", content: "a" },
    { type: "custom_message", content: "b" },
  ]);
  expect(await runTasks()).toEqual([]);
});

test("enqueueTask moves a task that is already queued to the end, where it runs once", async () => {
  const repeatedTask = createTask("a");
  const { runTasks } = createQueue(repeatedTask, createTask("b"), repeatedTask);
  expect(getContents(await runTasks())).toEqual(["b", "a"]);
});

test("runTasks passes each task the boundary's entries and those of earlier tasks", async () => {
  const lastTask = vi.fn();
  await createQueue(createTask("a"), lastTask).runTasks([{ content: "existing" }]);
  expect(getContents(lastTask.mock.lastCall[1].entries)).toEqual(["existing", "a"]);
});

test("runTasks keeps the type of a compaction entry", async () => {
  const entry = { type: "compaction", summary: "Summary." };
  expect(await createQueue(() => entry).runTasks()).toEqual([entry]);
});

test("runTasks reports a task that fails, and runs the remaining tasks", async () => {
  const { runTasks, warnOnce } = createQueue(
    createTask("a"),
    () => Promise.reject(new Error("disk full")),
    createTask("b"),
  );
  expect(getContents(await runTasks())).toEqual(["a", "b"]);
  expect(warnOnce).toHaveBeenCalledExactlyOnceWith(expect.anything(), expect.stringContaining("disk full"));
});
