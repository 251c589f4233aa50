// The vitest reporter.
import { createRequire } from "node:module";

const { BUSY, emit, failure, inProject } = createRequire(import.meta.url)("./_arena_record.cjs");
const OUTCOMES = { pass: "passed", fail: "failed" };

function report(task, name, joint) {
  const [error] = task.result?.errors ?? [];
  if (!task.tasks || error) {
    const outcome = OUTCOMES[task.result?.state] ?? "skipped";
    emit({ test: name, outcome, ...(error ? failure(error) : {}) });
  }
  for (const part of task.tasks ?? []) report(part, `${name}${joint}${part.name}`, " > ");
}

export default class Reporter {
  onInit() {
    process.env[BUSY] = "1";
    emit({ begin: "vitest" });
  }

  // Vitest calls this one up to version 3, and the next from version 3.
  onFinished(files = []) {
    if (this.isDone) return;
    this.isDone = true;
    for (const file of files) report(file, inProject(file.filepath) ?? file.name, "::");
    emit({ end: true });
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
