// Reports jest's tests.
"use strict";
const canary = require("./_arena_canary.cjs");
const { afterLoad, begin, report } = require("./_arena_node.cjs");
const { BUSY, emit, inProject } = require("./_arena_record.cjs");
const selection = require("./_arena_selection.cjs");

const JEST_OUTCOMES = { passed: "passed", failed: "failed" };

// To jest, a file with no test is a failure.
function skipped(testFilePath) {
  const test = { title: "left out", ancestorTitles: [], status: "pending", failureMessages: [] };
  const snapshot = { added: 0, matched: 0, unchecked: 0, unmatched: 0, updated: 0 };
  return {
    testFilePath,
    testResults: [test],
    numFailingTests: 0,
    numPassingTests: 0,
    numPendingTests: 1,
    numTodoTests: 0,
    openHandles: [],
    snapshot: { ...snapshot, uncheckedKeys: [] },
  };
}

// Jest calls its framework once for each file, in the process where that file's tests run.
function joinJest(exported) {
  const run = exported.default ?? exported;
  return async function (globalConfig, config, environment, runtime, testPath) {
    const file = inProject(testPath) ?? testPath;
    begin("jest");
    try {
      if (selection.leavesOut(file)) return skipped(testPath);
      const result = await run.apply(this, arguments);
      for (const { ancestorTitles, title, status, failureMessages } of result.testResults) {
        const outcome = JEST_OUTCOMES[status] ?? "skipped";
        report(file, [...ancestorTitles, title], outcome, failureMessages[0]);
      }
      if (result.testExecError) report(file, [], "failed", result.testExecError);
      canary.tryExpect(environment.global.expect);
      return result;
    } catch (error) {
      report(file, [], "failed", error);
      throw error;
    } finally {
      // A worker may be started after this file, and must not take itself for a nested run.
      delete process.env[BUSY];
      emit({ end: true });
    }
  };
}

afterLoad(/\/jest-circus\/(build\/)?runner\.js$|\/jest-jasmine2\/build\/index\.js$/, (module) => {
  module.exports = joinJest(module.exports);
});
