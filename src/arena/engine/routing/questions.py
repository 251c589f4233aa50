"""Tells a question from a task, and a question about the project from a general one."""

import re

_QUESTION = re.compile(
    r"[?？]\s*\Z|\A\W*(which|what|where|why|how|who|when|explain|describe)\b|[吗呢]\W*\Z|\A(解释|说明|介绍)",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?i)\A\W*(can|could|would|will) you (?!tell|explain)|\A(能不能|能否|可以|请)?帮"
)
_HERE = re.compile(
    r"\b(this|the|our|my) (project|repo\w*|code\w*|app|package|library|module)\b|\bhere\b|\bwe\b"
    r"|\bwhere (is|are|does|do)\b.*\b(defined|handled|implemented|used|called|set|read|tested)\b"
    r"|\b(which|what) (tests?|files?|modules?|functions?|class(es)?)\b"
    r"|项目|仓库|代码|哪些?个?(测试|文件|模块|函数)|在哪里?(定义|实现|处理|调用)",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"`([^`\n]{2,80})`|\b(\w+)\(\)|([\w./-]+\.[a-z]{1,4})\b"
    r"|\b([a-z]\w*[_A-Z]\w+|[A-Z]\w*[a-z][A-Z_]\w*|[A-Z]{2,}(?:[a-z]{2}|_)\w*)",
    re.ASCII,
)
_LONGEST = 2000


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text)) and not _REQUEST.search(text)


def names_in(text: str) -> list[str]:
    """List the words that are spelt as names in code, or as files."""
    return list(dict.fromkeys("".join(groups) for groups in _NAME.findall(text[:_LONGEST])))


def points_here(text: str) -> bool:
    return bool(_HERE.search(text[:_LONGEST]))
