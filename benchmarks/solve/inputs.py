"""Inputs made by changing a task's examples a little, and what a function does with them."""

import ast
import contextlib
import json
import random

from benchmarks.solve.tasks import output

COUNT = 60
# What stands for the result of a call that raised or did not end.
FAILED = "!"
_CALLER = """
import json, signal
def _late(*_): raise TimeoutError
signal.signal(signal.SIGVTALRM, _late)
_seen = []
for _arguments in {inputs!r}:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
    try:
        _value = {name}(*_arguments)
        if isinstance(_value, (int, float)) and abs(_value) < 1e15:
            _seen.append("number %.6g" % _value)
        else:
            _seen.append(type(_value).__name__ + " " + repr(_value)[:1000])
    except Exception:
        _seen.append({failed!r})
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
print("\\n" + json.dumps(_seen))
"""


def examples(tests: str, name: str) -> list[tuple]:
    """The arguments of each call to `name` that has only literals."""
    found = []
    for node in ast.walk(ast.parse(tests)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name:
            with contextlib.suppress(ValueError):
                found.append(tuple(map(ast.literal_eval, node.args)))
    return [arguments for arguments in found if arguments]


def generated(known: list[tuple]) -> list[tuple]:
    draw, made = random.Random(0), list(known)
    for _ in range(COUNT if known else 0):
        arguments = list(draw.choice(made))
        place = draw.randrange(len(arguments))
        arguments[place] = _changed(arguments[place], draw)
        made.append(tuple(arguments))
    return made[len(known) :]


def _changed(value: object, draw: random.Random) -> object:
    """Keeps the type and the sign, and empties nothing: tasks seldom say what those should give."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        size = max(1, abs(value) + draw.choice((-3, -2, -1, 1, 2, 3, 10)))
        return type(value)(-size if value < 0 else size)
    if not isinstance(value, str | list | tuple) or not value:
        return value
    items, place = list(value), draw.randrange(len(value))
    move = draw.randrange(4)
    if move == 0 and len(items) > 1:
        del items[place]
    elif move == 1:
        items.insert(place, draw.choice(items))
    elif move == 2:
        items.insert(draw.randrange(len(items)), items.pop(place))
    else:
        item = items[place]
        items[place] = item.swapcase() if isinstance(value, str) else _changed(item, draw)
    return "".join(items) if isinstance(value, str) else type(value)(items)


def behaviour(code: str, name: str, inputs: list[tuple]) -> list[str]:
    printed = output(code, _CALLER.format(name=name, inputs=inputs, failed=FAILED))
    try:
        return json.loads(printed.splitlines()[-1])
    except (ValueError, IndexError):
        return [FAILED] * len(inputs)
