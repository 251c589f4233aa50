// Starts in every Node process of a check, watches how it ends, and serves the runners' reporters.
"use strict";
const Module = require("module");
const { isMainThread } = require("worker_threads");
const { BUSY, emit, failure, inProject, placeOf } = require("./_arena_record.cjs");
const canary = require("./_arena_canary.cjs");
const selection = require("./_arena_selection.cjs");

const isTestChild = Boolean(process.env.NODE_TEST_CONTEXT);
const flags = process.execArgv.join(" ");
// The parent only repeats what its children say.
const isTestParent = !isTestChild && /--test( |$)/.test(flags) && !/isolation[= ]none/.test(flags);
// "-c" stands for tests that have no script of the project: given with -e, or loaded by mocha.
const isMocha = /\/_?mocha(\.js)?$/.test(process.argv[1] ?? "");
const isGiven = isMocha || (!process.argv[1] && /assert|throw/.test(flags));
const script = isGiven ? "-c" : inProject(process.argv[1]);
// A runner sets `isClaimed` in the processes that it watches by itself.
const state = { began: false, failed: false, crash: null, left: false, isClaimed: false };
// What the reporters want done in a process that may run tests.
const joins = [];

function begin(runner) {
  state.began = true;
  process.env[BUSY] = "1";
  emit({ begin: runner });
}

function report(file, names, outcome, error) {
  state.failed ||= outcome === "failed";
  const test = names.length ? `${file}::${names.join(" > ")}` : file;
  if (selection.isWatching) emit({ watched: [test] });
  emit({ test, outcome, ...(outcome === "failed" ? failure(error) : {}) });
}

// Calls `join` with each module whose path matches, as soon as it has loaded.
function afterLoad(pattern, join) {
  joins.push(() => {
    const compile = Module._extensions[".js"];
    Module._extensions[".js"] = function (module, file) {
      const result = compile.apply(this, arguments);
      try {
        if (pattern.test(file)) join(module);
      } catch {
        // A version that Arena does not know runs unreported, and is judged by its exit status.
      }
      return result;
    };
  });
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

function install() {
  if (state.isClaimed || process.env[BUSY] || isTestParent || !isMainThread) return;
  if (isTestChild && selection.leavesOut(script)) {
    emit({ begin: "node", end: true });
    process.exit(0);
  }
  if (isTestChild) selection.watch(script);
  for (const join of joins) join();
  watchEnd();
  // What a test file starts is its own business, also before its first test.
  if (isTestChild) process.env[BUSY] = "1";
}

module.exports = { afterLoad, begin, install, joins, report, script, state };
