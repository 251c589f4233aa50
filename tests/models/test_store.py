import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import SetupError, UsageError
from arena.models.local import convert, source, store
from tests.models.hub import serve, tiny_llama

GGUF = {"m-q8_0.gguf": b"GGUF eight", "m-q4_0.gguf": b"GGUF four bits"}
# As in a run, the download is on a daemon thread while the main one waits.
FETCH = """
import pathlib, sys
from arena.models.local import source, store
from arena.system import waiting
found = source.find("some/model", pathlib.Path(sys.argv[1]))
waiting.wait_for(lambda: store.fetch(found, print))"""


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    with serve({"some/model": GGUF}) as served:
        monkeypatch.setenv("HF_ENDPOINT", served.url)
        monkeypatch.setattr(constants, "ENDPOINT", served.url)
        # The library fixed this address when it was imported.
        files = served.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        yield served


@pytest.fixture
def models(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def start(hub, models):
    children = []

    def start(stderr=subprocess.DEVNULL):
        command = [sys.executable, "-uc", FETCH, models]
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


def fetch(name, models, notify=lambda _: None):
    return store.fetch(source.find(str(name), models), notify)


def kept(models):
    return sorted(path.name for path in models.iterdir() if path.name != ".lock")


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_the_preferred_model_is_taken_where_the_hub_has_it(hub, models):
    hub.repositories[source.PREFERRED] = GGUF
    assert fetch("", models).read_bytes() == b"GGUF four bits"


def test_a_refusal_is_announced_and_the_fallback_converted_once(hub, models):
    hub.repositories[source.FALLBACK], said = tiny_llama()[0], []
    file = fetch("", models, said.append)
    assert "refused" in said[0] and source.FALLBACK in said[0]
    assert "Downloading: 100%" in "".join(said) and "Converting: 100%" in "".join(said)
    assert kept(models) == [file.name] and file.read_bytes().startswith(b"GGUF")
    hub.repositories.clear()
    assert fetch("", models) == file


def test_an_unknown_id_is_bad_usage_but_a_refused_default_is_not(hub, models):
    with pytest.raises(UsageError, match="refused no/such"):
        fetch("no/such", models)
    with pytest.raises(SetupError, match="HF_ENDPOINT"):
        fetch("", models)


def test_being_offline_is_explained(hub, models, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SetupError, match="Check the network"):
        fetch("some/model", models)


def test_disk_space_is_checked_first(hub, models):
    hub.claimed_size = 10**17
    with pytest.raises(SetupError, match=r"needs .* GB .* is free"):
        fetch("some/model", models)
    assert not hub.downloads and not kept(models)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, models):
    hub.repositories["other/model"] = tiny_llama(model_type="gpt2")[0]
    with pytest.raises(UsageError, match="gpt2, not llama"):
        fetch("other/model", models)
    assert "model.safetensors" not in hub.downloads and not kept(models)


def test_ctrl_c_leaves_nothing(hub, models, start):
    hub.flowing.clear()
    child = start()
    assert hub.stalled.wait(60)
    child.send_signal(signal.SIGINT)
    child.wait(60)
    assert not kept(models)


def test_a_second_process_waits_and_takes_over_from_a_killed_one(hub, models, start):
    hub.flowing.clear()
    child, said = start(), []
    assert hub.stalled.wait(60)

    def notify(line):
        said.append(line)
        child.kill()
        hub.flowing.set()

    file = fetch("some/model", models, notify)
    assert said[0].startswith("Waiting for another download")
    assert kept(models) == [file.name] and file.read_bytes() == b"GGUF four bits"


def test_a_terminal_gets_a_bar_instead_of_lines(start, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()
    child, drawn = start(stderr=theirs), b""
    os.close(theirs)
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            drawn += chunk
    assert b"14/14 bytes" in drawn
    assert "%" not in child.stdout.read()


def test_conversion_keeps_the_weights_and_interleaves_each_heads_halves(tmp_path, models):
    files, weights = tiny_llama()
    files["config.json"] = files["config.json"].decode().encode("utf-16")
    reader = gguf.GGUFReader(fetch(write(tmp_path / "我的 model", files), models))
    got = {t.name: gguf.quants.dequantize(t.data, t.tensor_type) for t in reader.tensors}
    rows = [0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]
    keys = weights["model.layers.0.self_attn.k_proj.weight"][rows]
    assert np.allclose(got["blk.0.attn_k.weight"], keys, atol=0.4)
    assert np.allclose(got["token_embd.weight"], weights["model.embed_tokens.weight"], atol=0.02)
    assert np.array_equal(got["output_norm.weight"], weights["model.norm.weight"])


def test_changed_weights_are_converted_again(tmp_path, models):
    first = fetch(write(tmp_path / "m", tiny_llama()[0]), models)
    assert fetch(tmp_path / "m", models) == first
    assert fetch(write(tmp_path / "m", tiny_llama(rope_theta=5.0)[0]), models) != first


@given(st.sampled_from(sorted(tiny_llama()[0])), st.floats(0, 0.99))
def test_a_file_cut_anywhere_is_refused(tmp_path, name, share):
    files = tiny_llama()[0]
    folder = write(tmp_path / "m", {**files, name: files[name][: int(len(files[name]) * share)]})
    with pytest.raises(UsageError, match="cannot be converted"):
        convert.convert(folder, tmp_path / "out.gguf", "m", lambda _: None)


def test_a_mirror_that_offers_xet_and_cannot_serve_it_works(hub, models, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    hub.headers = {"X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": f"{hub.url}/no/token"}
    assert fetch("some/model", models).read_bytes() == GGUF["m-q4_0.gguf"]


@pytest.mark.parametrize("is_offline", [True, False])
@pytest.mark.parametrize(("name", "cached"), [("some/model", "some/model"), ("", source.FALLBACK)])
def test_a_model_in_the_hubs_cache_is_not_downloaded(
    hub, models, monkeypatch, is_offline, name, cached
):
    hub.repositories[cached] = GGUF
    theirs = huggingface_hub.hf_hub_download(cached, "m-q4_0.gguf")
    hub.downloads.clear()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", is_offline)
    assert fetch(name, models).read_bytes() == Path(theirs).read_bytes() == GGUF["m-q4_0.gguf"]
    assert not hub.downloads


def test_smollm3_keeps_its_own_architecture(models, tmp_path):
    made = fetch(write(tmp_path / "m", tiny_llama(model_type="smollm3")[0]), models)
    assert gguf.GGUFReader(made).fields["smollm3.block_count"].contents() == 1
