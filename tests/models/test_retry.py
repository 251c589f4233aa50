import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.core.errors import Cancelled, OverBudget, ProviderError
from arena.models import retry
from tests.models.helpers import model, patiently
from tests.support.scripted import Scripted, error, keep_alive, text


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retry, "BACK_OFF", tuple(wait / 100 for wait in retry.BACK_OFF))


def test_every_try_is_announced_and_a_late_success_counts():
    events = []
    with Scripted([error(500), error(429, retry_after=0), keep_alive(), "done"]) as server:
        reply = patiently(
            model("openai:m", server, request_timeout=1),
            before=lambda: events.append(len(server.requests)),
            on_retry=lambda cause, _: events.append(cause),
        )
    assert reply.text == "done"
    assert events[::2] == [0, 1, 2, 3]
    assert all(w in e for w, e in zip(("500", "429", "no more"), events[1::2], strict=True))


def test_always_429_ends_after_six_tries():
    waits = []
    with Scripted([error(429)]) as server, pytest.raises(ProviderError, match=r"429.*6 times"):
        patiently(model("openai:m", server), on_retry=lambda _, wait: waits.append(wait))
    assert len(server.requests) == 6
    assert len(waits) == 5 and waits == sorted(waits)


def test_a_refused_connection_ends_sooner():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        chosen = model("ollama:m", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(ProviderError, match=r"3 times.*ollama serve"):
            patiently(chosen)


@pytest.mark.parametrize("status", [400, 401, 402, 422])
def test_a_permanent_failure_is_not_retried(status):
    with Scripted([error(status)]) as server, pytest.raises(ProviderError):
        patiently(model("openai:m", server))
    assert len(server.requests) == 1


@pytest.mark.parametrize(("asked", "wait"), [(7, 7), (86400, retry.LONGEST_WAIT)])
def test_retry_after_is_honoured_within_bounds_and_can_be_cancelled(asked, wait, monkeypatch):
    monkeypatch.setattr(retry, "_throttles", {})
    cancel, waits = threading.Event(), []

    def on_retry(_, seconds):
        waits.append(seconds)
        cancel.set()

    with Scripted([error(429, retry_after=asked)]) as server, pytest.raises(Cancelled):
        patiently(model("openai:m", server), on_retry=on_retry, cancel=cancel)
    assert waits == [wait]


def test_the_budget_can_stop_a_retry():
    def before():
        if server.requests:
            raise OverBudget("spent")

    with Scripted([error(500)]) as server, pytest.raises(OverBudget):
        patiently(model("openai:m", server), before=before)
    assert len(server.requests) == 1


def test_cancelling_ends_a_request_in_flight():
    cancel = threading.Event()
    script = lambda _: cancel.set() or text("never", delay=600)  # noqa: E731
    with Scripted(script) as server, pytest.raises(Cancelled):
        patiently(model("openai:m", server), cancel=cancel)


def test_models_at_one_endpoint_share_its_limit():
    pair = threading.Barrier(2, timeout=30)

    def script(_):
        pair.wait()
        return text("hi", delay=0.05)

    with Scripted(script) as server, ThreadPoolExecutor(6) as pool:
        models = [model(f"openai:m{n}", server, provider_concurrency=2) for n in range(6)]
        assert [reply.text for reply in pool.map(patiently, models)] == ["hi"] * 6
    assert server.peak == 2


def test_one_429_holds_back_the_other_calls():
    arrivals, throttled = [], threading.Event()

    def script(_):
        arrivals.append(time.monotonic())
        return "hi" if len(arrivals) > 1 else error(429, retry_after=0.4)

    with Scripted(script) as server, ThreadPoolExecutor(1) as pool:
        first = pool.submit(
            patiently, model("openai:a", server), on_retry=lambda *_: throttled.set()
        )
        assert throttled.wait(30)
        patiently(model("openai:b", server))
        first.result()
    assert min(arrivals[1:]) >= arrivals[0] + 0.4
