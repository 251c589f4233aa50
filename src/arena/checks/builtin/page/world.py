"""Runs Arena's scripts in a page. Runs in the sandbox."""

from functools import cache
from importlib.resources import files
from typing import Any

from playwright.sync_api import Error, Page


class World:
    """Runs scripts in an isolated world, where the page can neither replace nor forbid them."""

    def __init__(self, page: Page) -> None:
        self._session = page.context.new_cdp_session(page)
        frame = self._session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        made = self._session.send("Page.createIsolatedWorld", {"frameId": frame})
        self._options = {
            "contextId": made["executionContextId"],
            "awaitPromise": True,
            "returnByValue": True,
        }
        for name in ("layout.js", "figures.js"):
            self.load(packaged("arena.checks.builtin.page", name))

    def load(self, script: str) -> None:
        self.run(f"{script}\n;null")

    def run(self, script: str) -> Any:
        done = self._session.send("Runtime.evaluate", {"expression": script, **self._options})
        if failure := done.get("exceptionDetails"):
            raise Error(failure.get("exception", {}).get("description", failure["text"]))
        return done["result"].get("value")


@cache
def packaged(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")
