// Reports mocha's tests.
"use strict";
const canary = require("./_arena_canary.cjs");
const { afterLoad, begin, report, state } = require("./_arena_node.cjs");
const { emit, inProject } = require("./_arena_record.cjs");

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
}

afterLoad(/\/mocha(-\d+)?\/lib\/runner\.c?js$/, (module) => {
  if (!process.env.MOCHA_WORKER_ID) joinMocha(module.exports.Runner ?? module.exports);
});
