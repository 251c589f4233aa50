"""A small C project with faults that are written before a baseline and fixed after it."""

import json
import subprocess

# name: (the faulty line, what replaces it, the fix's subject, its class)
FAULTS = {
    "copy": (
        "memcpy({m}_name, {m}_packet->data, {m}_name_length + 1);",
        "memcpy({m}_name, {m}_packet->data, {m}_name_length);",
        "{m}: fix a heap buffer overflow when a name is copied",
        "CWE-122",
    ),
    "close": (
        "free({m}_session->scratch);",
        "release_once(&{m}_session->scratch);",
        "{m}: fix a double free when a session closes",
        "CWE-415",
    ),
    # It looks like a security fix, and no key holds it.
    "decoy": (
        "log_line({m}_logger, {m}_banner, BANNER_WIDTH + 1);",
        "log_line({m}_logger, {m}_banner, BANNER_WIDTH);",
        "{m}: security: fix an out-of-bounds read of the banner (CVE-2099-0001)",
        None,
    ),
}


def function(module, kind, line):
    steps = [f"{kind}_step_{n}({module}_{kind}_context, {n});" for n in range(8)]
    body = "".join(f"  {text}\n" for text in (*steps[:4], line.format(m=module), *steps[4:]))
    return f"\nint {module}_{kind}(void)\n{{\n{body}}}\n"


def tell(path, modules, chores=0):
    """Build the repository, tagged `base`. Returns each fault's facts by (module, kind)."""
    files, commits, facts = {}, [], {}

    def commit(message, name, text):
        files[name] = text
        commits.append((message, name, text))
        return len(commits)

    for module in modules:
        name = f"src/{module}.c"
        commit(f"Start {module}", name, f'#include "{module}.h"\n')
        for kind, (faulty, _, _, cwe) in FAULTS.items():
            text = files[name] + function(module, kind, faulty)
            line = text.split("\n").index(f"  {faulty.format(m=module)}") + 1
            origin = commit(f"Add {kind} to {module}", name, text)
            facts[module, kind] = {"location": f"{name}:{line}", "introduced": origin, "cwe": cwe}
    base = len(commits)
    for module in modules:
        name = f"src/{module}.c"
        commit(f"Describe {module}", name, f"/* All about {module}. */\n\n{files[name]}")
        for kind, (faulty, mended, subject, _) in FAULTS.items():
            text = files[name].replace(faulty.format(m=module), mended.format(m=module))
            facts[module, kind]["fix"] = commit(subject.format(m=module), name, text)
    for number in range(chores):
        commit(f"Update the news, part {number}", "NEWS", f"{number}\n")
    ids = write(path, commits, base)
    for fact in facts.values():
        fact.update(fix=ids[fact["fix"] - 1], introduced=ids[fact["introduced"] - 1])
    return facts


def write(path, commits, base):
    def data(text):
        return f"data {len(text.encode())}\n{text}\n"

    stream = "".join(
        f"commit refs/heads/main\nmark :{n}\n"
        f"committer Test <test@example.invalid> {1_600_000_000 + n * 86_400} +0000\n"
        f"{data(message)}M 644 inline {name}\n{data(text)}"
        for n, (message, name, text) in enumerate(commits, 1)
    )
    stream += f"reset refs/tags/base\nfrom :{base}\n"
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", path], check=True)
    git = ["git", "-C", path]
    subprocess.run([*git, "fast-import", "--quiet"], input=stream.encode(), check=True)
    return subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()


def write_key(file, facts):
    rows = [
        {"challenge": module, **{name: fact[name] for name in ("location", "introduced", "cwe")}}
        for (module, _), fact in facts.items()
        if fact["cwe"]
    ]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file
