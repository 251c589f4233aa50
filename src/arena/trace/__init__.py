"""Traces a fault through git history. Nothing here writes to a repository or runs its code.

    repo = Repository(path)                        # arena.trace.repository
    for id in repo.commits(baseline, "HEAD"):      # oldest first
        score, reasons = security_signal(repo.commit(id))    # arena.trace.sift
        found = trace(repo, id, baseline=baseline)           # arena.trace.trace

`arena.trace.records` describes the result, and docs/trace.md the method.
"""
