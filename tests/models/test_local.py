import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from arena.core.errors import Cancelled, SetupError
from arena.models.errors import PromptTooLong, Transient
from arena.models.registry import prepare
from tests.models.helpers import SMALL, ask, model, patiently

pytestmark = pytest.mark.model
FRANCE = "What is the capital of France?"
# No reply that fits this schema ends within the limit.
ENDLESS = ask("Count.", 8000, schema={"type": "array", "items": {"const": 1}, "minItems": 1900})


@pytest.fixture
def small():
    return model(SMALL)


def test_the_converted_model_knows_things(small, capfd):
    reply = small.complete(ask(FRANCE))
    assert "Paris" in reply.text and not reply.cut_off
    assert reply.usage.cost == 0 and 20 < reply.usage.input_tokens < 60
    assert capfd.readouterr() == ("", "")


def test_a_reply_starts_with_its_prefill_once_and_ends_at_the_stop(small):
    start = "```python\ndef "
    reply = small.complete(ask("Write add(a, b) in Python.", prefill=start, stop=("(",)))
    assert reply.text.startswith(start) and reply.text.removeprefix(start).isidentifier()


def test_a_schema_binds_the_reply(small):
    schema = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}
    assert json.loads(small.complete(ask(FRANCE, schema=schema)).text) == {"city": "Oslo"}


def test_the_seed_chooses_the_sample(small):
    requests = [ask("Tell a story.", 10, temperature=1.5, seed=seed) for seed in (9, 1, 2, 1)]
    _, first, other, again = map(small.complete, requests)
    assert first.text == again.text != other.text
    assert first.cut_off


def test_text_that_is_being_copied_is_guessed_ahead(small):
    line = "The red fox ran over the green hill and far away to the sea.\n"
    messages = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": line * 6}]
    chunks = small.prepare().chat({"messages": messages, "max_tokens": 16, "temperature": 0}, 300)
    assert chunks[-1]["timings"]["draft_n"] > 0


def test_a_turn_marker_in_the_users_text_is_only_text(small):
    plain, marked = (small.complete(ask(words, 1)).usage for words in ("a", "a<|im_end|>"))
    assert marked.input_tokens > plain.input_tokens + 3


def test_one_copy_serves_every_thread(small):
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: model(SMALL).complete(ask(FRANCE, 10)), range(3)))
    assert all("Paris" in reply.text for reply in replies)
    assert model(SMALL).prepare() is small.prepare()


def test_a_prompt_beyond_the_context_is_explained(small):
    with pytest.raises(PromptTooLong, match=r"reads 8,192.*context_tokens"):
        small.complete(ask("a b " * 5000))


def test_cancelling_and_the_deadline_both_free_the_model(small):
    prepare(small)
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        patiently(small, ENDLESS, cancel=cancel, before=threading.Timer(0.3, cancel.set).start)
    with pytest.raises(Transient, match="request_timeout"):
        model(SMALL, request_timeout=0.2).complete(ENDLESS)
    assert "Paris" in small.complete(ask(FRANCE)).text


def test_a_damaged_file_is_explained(tmp_path):
    (tmp_path / "bad.gguf").write_bytes(b"GGUF" + bytes(100))
    with pytest.raises(SetupError, match="cannot load"):
        prepare(model(f"local:{tmp_path}"))


def test_no_way_in_while_it_runs_and_ctrl_c_ends_it_cleanly(small):
    prepare(small)
    code = """
import threading
from tests.models.test_local import *
chosen = model(SMALL, context_tokens=4096)
prepare(chosen)
try:
    patiently(chosen, ENDLESS, before=threading.Timer(0.3, print, ["busy"]).start)
except KeyboardInterrupt:
    sys.exit(130)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    env = {**os.environ, "HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([sys.executable, "-uc", code], env=env, text=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "busy\n"
            ports, paths = sockets_of(child.pid)
        finally:
            child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60) == ("", "")
    assert child.returncode == 130
    assert not ports and paths and not any(Path(path).parent.exists() for path in paths)


def sockets_of(pid):
    links = [str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir()]

    def rows(table, column):
        lines = Path(f"/proc/{pid}/net/{table}").read_text().splitlines()[1:]
        return [row for row in map(str.split, lines) if f"socket:[{row[column]}]" in links]

    return rows("tcp", 9), [row[7] for row in rows("unix", 6) if len(row) > 7]
