"""Small tasks that each write one file, and a scripted model that does them."""

import json
import re

from tests.support.scripted import call, text, text_of


def task(number):
    return f"Write the file notes/{number}.txt with a greeting."


def check(number):
    return f"test -s notes/{number}.txt"


def flags(number):
    return (task(number), "--check", check(number), "--tier", "medium", "--json")


def batch_file(numbers):
    rows = ({"id": f"n{n}", "task": task(n), "check": check(n), "tier": "medium"} for n in numbers)
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def step_of(body):
    """Which task a request is for, and which of its three calls it is."""
    number = int(re.search(r"notes/(\d+)\.txt", text_of(body))[1])
    if not any(tool["function"]["name"] == "write" for tool in body.get("tools", ())):
        return number, "review"
    return number, "finish" if body["messages"][-1]["role"] == "tool" else "write"


def answer(body, **fields):
    number, step = step_of(body)
    if step == "write":
        reply = call("write", path=f"notes/{number}.txt", content=f"Hello, {number}.\n")
    else:
        reply = text({"findings": []} if step == "review" else "Done.")
    vars(reply).update(fields)
    return reply
