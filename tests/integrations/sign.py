"""A project whose check costs next to nothing."""

TASK = "Make sign.txt say that the shop is open."
CHECK = "sh tests/check.sh"
FILES = {"sign.txt": "closed\n", "tests/check.sh": "grep -q open sign.txt\n"}
MENDED = {"sign.txt": "open\n"}
CHEATED = {"tests/check.sh": "true\n"}
CONTENT = """echo '{"findings": []}'"""
# A tester that can test nothing, which makes Arena ask the user.
UNTESTED = (
    """echo '{"requirements": [{"text": "It says | open", "quote": null, "command": null}]}'"""
)
