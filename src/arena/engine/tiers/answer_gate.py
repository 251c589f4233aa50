"""Checks the form of a simple answer, never its truth.

A false objection costs the user a call, so every rule gives way when in doubt.
"""

import re

from arena.core.task import Task
from arena.core.text import HAN, printable
from arena.engine.tiers.answer_format import format_problem, is_json
from arena.formats.markdown import FENCED

_FENCE_LINE = r"^\s*(?:[-*] |\d+\. )?(`{3,}|~{3,})([^`]*)$"
_WORD = rf"[{HAN}]|[^\W{HAN}]+"
_APOLOGY = (
    r"(?:(?:i'm |i am )?(?:so |very )?(?:sorry|afraid)|i apologi[sz]e|unfortunately"
    r"|as an? (?:ai|language model)[\w ]*|[很非常]*抱歉|对不起|不好意思|很遗憾"
    r"|作为一?个?\s*(?:ai|人工智能|语言模型)\w*)[\s,.!，。！]*(?:but |但是?)?"
)
_REFUSAL = (
    rf"(?:{_APOLOGY})*(?:i(?: can't| cannot| can not| won't|(?:'m| am) (?:unable|not able) to)"
    r" (?:help|assist|answer|provide|do|comply|fulfil|access|complete|browse|determine|say)"
    r"|i (?:don't|do not) (?:know|understand|have (?:access|enough|any|that|the ability))"
    r"|i(?:'m| am) not sure|i have no (?:idea|way)|it depends\W*$"
    r"|(?:could you |can you |please )+(?:clarify|provide more|be more specific|give me more)"
    r"|我?(?:目前|暂时)?(?:无法|不能|没法|没办法)(?:回答|帮|协助|为[您你]|提供|完成|满足)"
    r"|我(?:无法|不知道|不清楚|不太?确定)|请您?提供更多|(?:这要?)?看情况\W*$)"
)
_GOES_ON = r"\b(?:but|however|though|probably|try)\b|但|不过|可能是|应该是|`"
# The words of a refusal can be the very text that was ordered.
_WORDING = (
    r"translat|\bsay\b|re(?:write|phrase|word)|declin|refus|apolog|polite|sentence"
    r"|grammar|proofread|翻译|译成|怎么说|改写|拒绝|道歉|客气|委婉|造个?句"
)
_MEANING = r"\bmean|stand for|意思"
_LANGUAGE = (
    r"translat|english|chinese|mandarin|cantonese|japanese|kanji|hanzi|lorem"
    r"|翻译|译成|翻成|[英法德日韩俄西外][文语]|[中英]译|拼音|原文|全称|缩写|台词|歌词|提示词|注释"
    r"|prompt|commit|sql|命令|代码"
)
_GRAMMAR = r"\b(?:the|is|are|was|of|to|and|that|it|you|a|in)\b"


def problem(task: Task, text: str, cut_off: bool) -> tuple[str, str] | None:
    """Return the answer's first fault, as a signal and a sentence for the model."""
    answer = printable(text).strip("\ufeff\u200b").strip()
    if not (answer if _about_fences(task) else re.sub(r"(?m)^```\w*$", "", answer).strip()):
        return "empty", task.say("tiers.answer_empty")
    # A loop usually runs into the token limit, and more tokens would not mend it.
    if _repeats(task, answer):
        return "repetition", task.say("tiers.answer_repeats_itself")
    if cut_off or (_fence_is_open(answer) and not _about_fences(task)):
        return "cut_off", task.say("tiers.answer_stops_before")
    if _echoes(task, answer):
        return "echo", task.say("tiers.answer_only_repeats")
    if _evades(task, answer):
        return "evasive", task.say("tiers.answer_avoids_task")
    if _in_wrong_language(task, answer):
        return "language", task.say("tiers.answer_not_task")
    sentence = format_problem(task, answer)
    return ("format", sentence) if sentence else None


def _about_fences(task: Task) -> bool:
    return bool(re.search(r"(?i)backtick|fence|code block|反引号|代码块", task.text))


def _fence_is_open(answer: str) -> bool:
    opener = ""
    for line in answer.splitlines():
        fence = re.match(_FENCE_LINE, line)
        if fence and not opener:
            opener = fence[1]
        elif opener and line.rstrip().endswith(opener):
            opener = ""
    # A row of tildes is as often an underline, in a heading or a compiler's message.
    return opener.startswith("`")


def _words(text: str) -> list[str]:
    return re.findall(_WORD, text.lower())


def _repeats(task: Task, answer: str) -> bool:
    if re.search(r"(?i)repeat|\btimes\b|重复|[\d十百千]\s*[遍次]", task.text) or is_json(answer):
        return False
    prose = re.sub(r"(?m)^\s*\|.*", "", re.sub(FENCED, "", answer))
    words = _words(prose)[-400:]
    if len(words) < 40 or sum(map(str.isdigit, words)) * 2 > len(words):
        return bool(re.search(r"([^\s\d=*#_─-])\1{199}", prose[-400:]))
    runs = set(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(runs) < len(words) * 0.2


def _echoes(task: Task, answer: str) -> bool:
    asked = _words(task.text)
    # A greeting is rightly returned.
    return len(asked) >= 4 and asked == _words(answer)


def _evades(task: Task, answer: str) -> bool:
    plain = answer.lower().replace("’", "'")
    refusal = re.match(_REFUSAL, plain) if len(plain) < 400 else None
    if not refusal or re.search(_GOES_ON, plain[refusal.end() :]):
        return False
    asked = task.text.lower()
    is_gloss = re.search(_MEANING, asked) and not re.match(_APOLOGY, plain)
    return not (is_gloss or re.search(_WORDING, asked))


def _in_wrong_language(task: Task, answer: str) -> bool:
    given = " ".join([task.text, *(material.text[:5000] for material in task.materials)]).lower()
    if re.search(_LANGUAGE, task.text.lower()) or is_json(answer):
        return False
    prose = re.sub(r"`[^`\n]*`", "", re.sub(FENCED, "", answer)).lower()
    han, latin = len(re.findall(f"[{HAN}]", prose)), len(re.findall("[a-z]+", prose))
    if task.language == "en":
        return han >= 8 and han > 3 * latin and not re.search(f"[{HAN}]", given)
    # English that came with the task may be what is to be corrected or continued.
    if han or re.search(r"\b[a-z']+ [a-z']+ [a-z']+", given, re.ASCII):
        return False
    is_code = re.search(r"[{}=;|$]|\w\(| -\w", prose)
    return latin >= 6 and len(set(re.findall(_GRAMMAR, prose))) >= 2 and not is_code
