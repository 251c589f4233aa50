// Starts in every Node process of a check, and joins node:test, jest, mocha or vitest if they run.
"use strict";
const { EventEmitter } = require("events");
const Module = require("module");
const path = require("path");
const { Readable } = require("stream");
const { isMainThread } = require("worker_threads");
const { BUSY, emit, failure, inProject, placeOf } = require("./_arena_record.cjs");
const canary = require("./_arena_canary.cjs");

const isTestChild = Boolean(process.env.NODE_TEST_CONTEXT);
const flags = process.execArgv.join(" ");
// The parent only repeats what its children say.
const isTestParent = !isTestChild && /--test( |$)/.test(flags) && !/isolation[= ]none/.test(flags);
// "-c" stands for tests that have no script of the project: given with -e, or loaded by mocha.
const isMocha = /\/_?mocha(\.js)?$/.test(process.argv[1] ?? "");
const isGiven = isMocha || (!process.argv[1] && /assert|throw/.test(flags));
const script = isGiven ? "-c" : inProject(process.argv[1]);
const state = { began: false, failed: false, crash: null, left: false };

function begin(runner) {
  state.began = true;
  process.env[BUSY] = "1";
  emit({ begin: runner });
}

function report(file, names, outcome, error) {
  state.failed ||= outcome === "failed";
  const test = names.length ? `${file}::${names.join(" > ")}` : file;
  emit({ test, outcome, ...(outcome === "failed" ? failure(error) : {}) });
}

// Every reporter reads one stream of events, so listening to it changes no flag of the user's.
function joinNodeTest() {
  const open = [];
  function hear(type, data) {
    if (!state.began) begin("node");
    if (type === "test:start") open.splice(data.nesting, Infinity, data.name);
    if (type === "test:plan" && !data.nesting) emit({ end: true });
    if (type !== "test:pass" && type !== "test:fail") return;
    canary.tryAssert();
    const error = data.details?.error;
    const isOwnFault = type === "test:fail" && error?.failureType !== "subtestsFailed";
    if (data.details?.type === "suite" && !isOwnFault) return;
    const outcome = data.skip || data.todo ? "skipped" : type === "test:pass" ? "passed" : "failed";
    const names = [...open.slice(0, data.nesting), data.name];
    report(script || inProject(data.file) || "", names, outcome, error?.cause ?? error);
  }
  Readable.prototype.emit = function (type, data) {
    if (typeof type === "string" && type.startsWith("test:") && data) {
      if (this.constructor.name === "TestsStream") hear(type, data);
    }
    return EventEmitter.prototype.emit.apply(this, arguments);
  };
}

const JEST_OUTCOMES = { passed: "passed", failed: "failed" };

// Jest calls its framework once for each file, in the process where that file's tests run.
function joinJest(exported) {
  const run = exported.default ?? exported;
  return async function (globalConfig, config, environment, runtime, testPath) {
    const file = inProject(testPath) ?? testPath;
    begin("jest");
    try {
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

function joinMocha(Runner) {
  const run = Runner.prototype.run;
  Runner.prototype.run = function () {
    if (!state.began) {
      begin("mocha");
      const on = (outcome) => (test, error) => {
        canary.tryAssert();
        report(inProject(test.file) ?? "", test.titlePath(), outcome, error);
      };
      this.on("pass", on("passed")).on("fail", on("failed")).on("pending", on("skipped"));
      this.once("end", () => emit({ end: true }));
    }
    return run.apply(this, arguments);
  };
  return Runner;
}

function joinOnLoad() {
  const compile = Module._extensions[".js"];
  Module._extensions[".js"] = function (module, file) {
    const result = compile.apply(this, arguments);
    if (/\/jest-circus\/(build\/)?runner\.js$|\/jest-jasmine2\/build\/index\.js$/.test(file)) {
      module.exports = joinJest(module.exports);
    } else if (file.endsWith("/mocha/lib/runner.js") && !process.env.MOCHA_WORKER_ID) {
      joinMocha(module.exports);
    }
    return result;
  };
}

function joinVitest() {
  const words = process.argv.slice(2);
  if (["list", "bench", "init"].includes(words[0])) return;
  const added = [`--reporter=${path.join(__dirname, "_arena_vitest.mjs")}`];
  if (!words.some((word) => word.startsWith("--reporter"))) added.push("--reporter=default");
  const end = words.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end + 2, 0, ...added);
}

// A plain script fails by throwing, which the code under test could prevent or hide.
function watchEnd() {
  const exit = process.exit;
  process.exit = function (code) {
    const { file } = placeOf(new Error().stack);
    if (script && file && file !== script && !Number(code ?? process.exitCode ?? 0)) {
      state.left = true;
      emit({ cut_short: script, file });
    }
    return exit.apply(this, arguments);
  };
  const ownExit = process.exit;
  process.on("uncaughtExceptionMonitor", (error) => {
    state.crash = error;
    if (!state.began && script) emit({ raised: script });
  });
  process.on("exit", (code) => {
    canary.tryAssert();
    if (!state.began && script) {
      // This listener comes first, so it sees the status before another can replace it.
      if (code && script !== "-c") emit({ raised: script });
      if (process.exit !== ownExit) emit({ disarmed: "process.exit" });
    }
    if (!isTestChild || state.failed || state.left) return;
    // To node's runner a file with no tests of its own is one test.
    const hasFailed = Boolean(code || (state.crash && !state.began));
    if (state.began && !hasFailed) return;
    emit({ begin: "node", end: true });
    report(script ?? "", [], hasFailed ? "failed" : "passed", state.crash);
  });
}

if (/\/vitest(\.mjs)?$/.test(process.argv[1] ?? "")) {
  if (!process.env[BUSY] && isMainThread) joinVitest();
} else if (process.env.VITEST) {
  canary.watchVitestWorker();
} else if (!process.env[BUSY] && !isTestParent && isMainThread) {
  joinNodeTest();
  joinOnLoad();
  watchEnd();
  // What a test file starts is its own business, also before its first test.
  if (isTestChild) process.env[BUSY] = "1";
}
