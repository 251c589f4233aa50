"""Checks that an answer has the format that its task orders, and not merely mentions."""

import json
import re

from arena.core.task import Task
from arena.core.text import HAN
from arena.formats.markdown import FENCED

_QUOTED = r"\"[^\"\n]{9,}\"|“[^“”\n]{9,}”|「[^「」\n]{9,}」|`[^`\n]*`"
_CLAUSE_END = r"[;!?\n。；！？，:：]|[.,](?!\d)"
# The format belongs to something other than the reply: to code, or to what the user has.
_ABOUT = (
    r"\bhow (?:do|to|can|would|should)\b|\b(?:function|script|command|program|code|query|regex"
    r"|snippet|one-liner|endpoint|api|method|flag|sql|python|javascript|jq|css)\b"
    r"|怎么|如何|咋|怎样|函数|脚本|命令|代码|接口|方法|正则|语句"
)
_NO_ORDER = (
    r"\b(?:not|don't|never|without|instead|rather|each|every|per|if|unless|at least|i|we|my)\b"
    r"|^(?:why|how many|is|are|does|do|did|should|when)\b"
    r"|不要|别用|不用|无需|每|各|分别|至少|如果|为什么|吗"
)
_VERB = r"(?:answer|reply|respond|return|output|give|list|show|put|format|convert|turn|present)"
_JSON = (
    rf"\b{_VERB}\b.*\b(?:as|into|to|with|(?:answer|result|it|them) in) "
    r"(?:an? |valid |plain |raw )*json(?: (?:array|object|list|format|only))?"
    r"(?: with\b.*| of\b.*| please)?$|^(?:as|in) json$|^json only$"
    r"|\b(?:answer|reply|respond|output) (?:only )?in (?:valid )?json\b|\bin json format$"
    r"|^(?:return|output) (?:only |valid )*json(?: only)?$"
    r"|[用以按]\s*json\s*(?:数组|对象)?(?:格式|形式)?(?:回答|输出|返回|回复|给出|列出)"
    r"|(?:转成|转为|转换[成为]|整理成|^只?输出|^只?返回)\s*json\s*(?:格式|数组|对象)?$"
)
_TABLE = (
    rf"(?:^|\b(?:{_VERB}|compare|summari[sz]e)\b.* )"
    r"(?:as|in|into) a (?:markdown )?table(?: please| with\b.*)?$"
    r"|[用以]\s*(?:markdown)?\s*表格(?:的?形式)?(?:回答|列|输出|展示|对比|给出|呈现)|(?:做|整理|列)成表格"
)
_LIST = (
    r"\b(?:as|in) (?:a (?:bullet(?:ed)?|numbered) list|bullet points|bullets)\b"
    r"|[用以](?:编号|无序|有序)?列表(?:的?形式)?(?:回答|列出|给出)|分点(?:回答|列出|说明)"
)
_YES_NO = (
    r"\b(?:answer|reply|just|only)(?: with| only| just| a)* yes(?: or |/)no\b|^yes(?: or |/)no$"
    r"|(?:回答|只答)是(?:或者?|还是|/)(?:否|不是)"
)
_YES_OR_NO = r"\b(?:yes|no)\b|[是否不对]"
_NUMBERS = {
    word: number
    for words in (
        "one two three four five six seven eight nine ten".split(),
        "一二三四五六七八九十",
    )
    for number, word in enumerate(words, 1)
} | {"a single": 1, "两": 2}
_N = rf"(?<![\d.,十百千第这那前后几一二两三四五六七八九到至-])(\d{{1,5}}|{'|'.join(_NUMBERS)})"
_ITEMS = (
    rf"^(?:please )?(?:list|name|give(?: me)?|suggest) (?:exactly )?{_N} "
    r"(?:[a-z]+ )?[a-z]+s\b(?! (?:in|as|to|from)\b)"
    rf"|(?:列出|列举|给出|给我|推荐)\s*{_N}\s*[个条种项]"
)
_UNIT = r"(word|sentence|line|character)s?\b"
_LIMITS = (
    rf"\b(?:under|at most|no more than|within|max(?:imum)?(?: of)?|(?:fewer|less) than) "
    rf"{_N} {_UNIT}",
    rf"\b{_N} {_UNIT} (?:or (?:less|fewer)|max|only)\b",
    rf"\bin (?:just |exactly |only )?{_N} {_UNIT}(?: only| please)?$",
    rf"^(?:in |answer in |reply with |answer with )?(?:just )?{_N}[ -]{_UNIT}(?: answer| please)?$",
    rf"(?:不超过|最多|不多于)\s*{_N}\s*个?(字|句|行)",
    rf"{_N}\s*个?(字|句|行)话?[以之]内",
    rf"(?:^|用){_N}(句)话",
    rf"用{_N}个?(字|行)(?:回答|概括)",
)
_UNITS = {"character": "字", "word": "词", "sentence": "句", "line": "行"}
_MARKER = (
    r"(?m)^(?:[-*•+]\s|\**\d+[.)]\**\s|\d+[、）.](?!\d)|[(（]\d+[)）]|[一二三四五六七八九十]、)"
)
_SENTENCE_END = r"(?<=[a-z]{4})[.!?]\s+(?=[A-Z])|[。！？](?=[^”」\s])|[。！？]\s+(?=\S)"


def format_problem(task: Task, answer: str) -> str | None:
    """Return a sentence that says which order the answer does not follow, or None."""
    # Orders stand before or after what is pasted.
    text = task.text if len(task.text) < 1200 else f"{task.text[:600]}\n{task.text[-600:]}"
    text = re.sub(_QUOTED, " … ", re.sub(FENCED, "\n", text)).lower().replace("’", "'")
    clauses = [re.sub(r"[\"'“”「」](?!t\b)", "", c).strip() for c in re.split(_CLAUSE_END, text)]
    orders = [c for c in clauses if c and not re.search(_NO_ORDER, c)]
    if re.search(_ABOUT, text, re.ASCII):
        orders = [c for c in orders if re.match(r"(?:answer|reply|respond)\b|.*回答", c)]
    for order in orders:
        wrong = _shape(task, order, answer) or _count(task, order, answer)
        if wrong := wrong or _length(task, order, answer):
            return wrong
    return None


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _shape(task: Task, order: str, answer: str) -> str | None:
    if re.search(_JSON, order) and not _holds_json(answer):
        return task.say("tiers.task_asks_valid")
    if re.search(_TABLE, order) and not _holds_table(answer):
        return task.say("tiers.task_asks_table")
    if re.search(_LIST, order) and not re.search(_MARKER, re.sub(r"(?m)^ +", "", answer)):
        return task.say("tiers.task_asks_list")
    if re.search(_YES_NO, order) and not re.search(_YES_OR_NO, answer.lower()):
        return task.say("tiers.task_asks_yes")
    return None


def _holds_json(answer: str) -> bool:
    blocks = re.findall(r"(?s)```\w*\n(.*?)```", answer)
    return any(map(is_json, [answer.strip("`"), *blocks]))


def _holds_table(answer: str) -> bool:
    rows = [line for line in answer.splitlines() if re.search(r"[|│\t]|\S {2,}\S", line)]
    return len(rows) >= 2 or "<table" in answer


def _number(word: str) -> int:
    return _NUMBERS.get(word) or int(word)


def _count(task: Task, order: str, answer: str) -> str | None:
    asked = re.search(_ITEMS, order)
    # "Three pros and three cons" is more than one list.
    if not asked or len(re.findall(_N, task.text[:600].lower())) > 1:
        return None
    wanted, marked = _number(asked[1] or asked[2]), len(re.findall(_MARKER, answer))
    if wanted < 2 or re.search(r"\b(?:and|or|letter|digit|word|with)\b|[和及与或]", order):
        return None
    # Items in running text cannot be counted, only seen to be too few. More marks may be details.
    room = marked or max(len(re.findall(r"\w+", answer)), len(re.findall(f"[{HAN}]", answer)))
    if room < wanted or wanted < marked < 2 * wanted:
        return task.say("tiers.task_asks_items", wanted=wanted)
    return None


def _length(task: Task, order: str, answer: str) -> str | None:
    asked = next(filter(None, (re.search(pattern, order) for pattern in _LIMITS)), None)
    # In "list words of at most five characters" the limit is on each item.
    if not asked or re.search(r"\b(?:which|that|with|list|names|titles|ideas)\b", order):
        return None
    if re.search(_ITEMS, task.text[:600].lower()):
        return None
    limit, unit = _number(asked[1]), _UNITS.get(asked[2], asked[2])
    # People count hyphens and punctuation in different ways.
    if _measure(answer, unit) <= limit * 1.1:
        return None
    name = next(english for english, chinese in _UNITS.items() if chinese == unit)
    return task.say(
        "tiers.task_allows_most", limit=limit, name=name, plural="s" * (limit != 1), unit=unit
    )


def _measure(answer: str, unit: str) -> int:
    text = re.sub(r"(?m)^```.*", "", answer).strip()
    if unit == "行":
        return sum(bool(line.strip()) for line in text.splitlines())
    if unit == "句":
        return len(re.findall(_SENTENCE_END, re.sub(_QUOTED, "", text))) + 1
    if unit == "词":
        return sum(any(map(str.isalnum, word)) for word in text.split())
    if re.search(f"[{HAN}]", text):
        return len(re.findall(f"[{HAN}]|[A-Za-z0-9]+", text))
    return len(text.strip("\"'*`"))
