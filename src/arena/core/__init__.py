"""The rules, with no I/O: task, finding, evidence, events, budget, score and the verdict."""
