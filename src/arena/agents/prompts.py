"""Holds the prompts that agents send to a model. Fields in braces are filled with `str.format`."""

LANGUAGES = {"en": "English", "zh": "Chinese (中文)"}

# The solver, as a tool loop.

# How to do the work is the role's to say. These are sent with every call, so nothing stands twice.
LOOP = """\
Deliver files, through the tools; paths start at the project's top. Never write a tool's result \
yourself. Put several calls in one reply where you can: they run in order. To finish, \
reply with a short summary and your assumptions, and no call."""
READ_ONLY_LOOP = "Use the tools; paths start at the project's top. To finish, reply with no call."
INSTRUCTIONS = "## {path}, the project's instructions for that folder. Follow them.\n{text}"
KEPT = "\n[The command changed or removed these files, and that stays: {names}]"
TOOLS_AS_TEXT = """\
To use a tool, write <tool_call>{"name": "...", "arguments": {...}}</tool_call> and stop. The tools:
"""
FEW_STEPS = "\n[You have {left} steps left. Finish now with what you have.]"
DISPUTED = "Recorded. It is decided after your turn. Mend anything else, then finish."
RUN_AND_DISCARD = "Run a shell command, offline, on a fresh copy of the files. Nothing is kept."
LISTING = "## Files in the project\n{names}"
FILE = "## {path}, as this turn begins\n{text}"
EARLIER = (
    "\n\n## Your earlier steps\nTheir results are left out to save room; edits stand.\n{steps}"
)
RESULT = "Result of {name}:\n{text}"
CUT_OFF = "Your reply ran into the length limit, so none of it was used. Work in smaller steps."
EMPTY = "Your reply was empty. Call a tool, or say in a few lines what you did."
BAD_MARKUP = (
    "That looked like a tool call written as text. It could not be read, so nothing ran. "
    "Make the call through the tool interface."
)
TOO_SOON = "One failed step is not grounds for giving up. Try another way. The step said:\n{text}"
TOOLS = {
    "list": "List a folder's files.",
    "read": "Read a file, or some lines of it.",
    "search": "Find lines that hold a literal text, in any case.",
    "edit": "Replace text. Each `old` must stand once in the file. Give no line numbers.",
    "write": "Create or replace a file.",
    "delete": "Delete a file.",
    "run": "Run a shell command, offline. Only its changes to the project's files are kept.",
    "run_on_base": "Run a shell command on the project as it was before the change.",
    "ask": "Stop and ask what only the user can decide, worded so that yes accepts your work.",
    "dispute": "Object, once, to the finding with this id, if it is wrong. A referee decides.",
    "give_up": "Stop, if the task cannot be done honestly.",
}

# The solver, as one short question.

SMALL_ROLE = "You are a careful programmer."
WRITER_ROLE = "You are a careful writer."
SHOWN = "{path}:\n```{language}\n{text}\n```"
FAILING_TEST = "This test must pass:\n```{language}\n{text}\n```"
FAILURE = "It fails now with:\n{text}"
FINDINGS = "Mend these faults:\n{text}"
TASK = "Task: {text}"
ASKS = {
    "mend": "Write the corrected `{name}`. Reply with its code only.",
    "rewrite": "Write `{name}`. Reply with its code only.",
    "add": "Write the new `{name}` for {path}. Reply with its code only.",
    "lines": "Write these lines of {path} again with the change made. Reply with them only.",
    "file": "Write the whole of {path} again with the change made. Reply with the file only.",
    "create": "Write {path}. Reply with the file only.",
    "prose": "Reply with the finished text only, in {language}.",
}

# The planner, the classifier and the answerer.

PLAN = """\
Split the task into 1 to {most} subtasks, as few as will do: each costs a solver and a review, and \
one solver can write several hundred lines with their tests and README. Those that do not wait \
for each other run at once, so give them different files. If an approved architecture is given, \
plan just that: its choices, files and interfaces. Reply with one JSON object:
{{"subtasks": [{{"id": "short-slug", "goal": "...", "files": [], "role": "", "check": "", \
"after": []}}]}}
- goal: what to deliver, in {language}. Its solver also gets the task and its materials.
- files: the relative paths that it creates or changes.
- role: one of the roles listed, or "".
- check: a shell command that passes once this subtask alone is done, or "".
- after: the ids of the subtasks that it needs first."""
CHOOSE_PHASES = """
Add "phases": false. But if the task builds something new from nothing, and its design is open, \
reply {"subtasks": [], "phases": true}: an architect then goes first, and you plan afterwards."""
REPLAN = """\
Your first plan is sent back. The files hold what was done. Plan only what is left, so that it \
does not fail in the same way. `after` may name only subtasks of the new plan.
{rows}"""
SMALL_PLAN = """\
Split the task into 1 to {most} subtasks, one for each file to write. Reply in JSON. Each subtask \
has an id (one word), files (its path) and a goal (one full sentence, in {language})."""
BAD_PLAN = "That plan cannot be used: {fault}. Reply with the whole plan again, mended, as JSON."
CLASSIFY = """\
Say how much process the task needs, without doing it.
Reply in JSON: {{"tier": ..., "kind": ...}}.
- simple: one reply settles it and no file changes (a question, a translation, a short text).
- medium: one person's job that should be checked (a bug, a function, an article).
- complex: several parts that need a plan (a system, a migration, a large study).
kind is one of: {kinds}."""
MATERIAL = "<material name={name!r}>\n{text}\n</material>"
RETRY_ANSWER = "An earlier answer was refused: {problem}\nAnswer again, without that fault."
