"""Sets a source's table cells apart, so that a separator is not read as part of a number."""

import csv
import re

_DECIMAL_COMMA = (
    r"(?<![\d.,])(0,\d+|[\d.]+,(\d\d?|\d{4,})|\d{1,3}(\.\d{3})+,\d+|\d{4,},\d+)(?![\d,])"
)
_GROUPED = r"\d,\d{3}(?!\d)"


def separated(text: str, is_table: bool = False) -> str:
    """Rewrite each row of a table as cells with " | " between them, and decimal points.

    Unless the text `is_table`, rows count as such only below a header.
    """
    lines = text.split("\n")
    has_decimal_comma = any(re.search(_DECIMAL_COMMA, line) for line in lines if ";" in line)
    mark, width = "", 0
    for number, line in enumerate(lines):
        if not line.strip() and not is_table:
            width = 0
        elif width and len(cells := _cells(line, mark)) == width:
            is_decimal = mark == ";" and has_decimal_comma
            lines[number] = " | ".join(map(_with_point, cells) if is_decimal else cells)
        elif header := _header(line, is_table, width):
            mark, width = header
            lines[number] = " | ".join(_cells(line, mark))
    return "\n".join(lines)


def _header(line: str, is_table: bool, width: int) -> tuple[str, int] | None:
    """Give the separator and the number of cells, if a table can start with this line."""
    mark = next((mark for mark in "\t;|," if len(_cells(line, mark)) > 1), "")
    # A row with too many cells has a comma in a number, and a sentence has a space after its own.
    in_number = r"\d,\d" if width else None if is_table else _GROUPED
    if not mark or (mark == "," and in_number and re.search(in_number, line)):
        return None
    is_sentence = not is_table and mark in ",;" and f"{mark} " in line
    return None if is_sentence else (mark, len(_cells(line, mark)))


def _cells(line: str, mark: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _with_point(cell: str) -> str:
    """Rewrite numbers that have a decimal comma, as 1.250,5 becomes 1250.5."""
    number = r"(?<![\d.,])(\d{1,3}(?:[. ]\d{3})+|\d+)(?:,(\d+))?(?![\d.,])"
    return re.sub(number, lambda n: re.sub(r"[. ]", "", n[1]) + (f".{n[2]}" if n[2] else ""), cell)
