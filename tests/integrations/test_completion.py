"""The scripts, in the real shells."""

import subprocess

import pytest

ASKING = {
    "bash": """eval "$(arena completion bash)"
        COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _arena_completion arena; printf '%s\\n' "${{COMPREPLY[@]}}" """,
    # Outside the line editor, these two stand in for the completion system.
    "zsh": """compdef() {{ : }}; _describe() {{ print -l ${{${{(P)3}}%%:*}} }}
        eval "$(arena completion zsh)"
        words=({line}); CURRENT=$#words; _arena_completion""",
    "fish": "arena completion fish | source; complete --do-complete '{line}' | cut -f1",
}


@pytest.mark.parametrize(
    ("shell", "line", "wanted"),
    [
        *((shell, "arena re", {"resume", "receipt", "reject"}) for shell in ASKING),
        ("bash", "arena run --solver-c", {"--solver-cmd"}),
        ("fish", "arena hook un", {"uninstall"}),
    ],
)
def test_the_shell_completes(shell, line, wanted, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    script = ASKING[shell].format(line=line)
    done = subprocess.run([shell, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    offered = set(done.stdout.split())
    assert wanted <= offered, done.stderr
    assert all(word.startswith(line.split()[-1]) for word in offered)
