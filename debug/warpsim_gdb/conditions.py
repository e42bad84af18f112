"""Finds which threads cannot meet a condition, so that gdb need not be asked about each."""

import re

MOST = 2**32 - 1
AXES = [f"{index}.{axis}" for index in ("threadIdx", "blockIdx") for axis in "xyz"]
COMPARISON = r"((?:thread|block)Idx\.[xyz]) *(==|<=|>=|<|>) *(0|[1-9]\d{0,8})"


def bounds(condition: str) -> tuple[list[int], list[int]]:
    """The least and the most for each of AXES, by the comparisons that `&&` joins to the rest."""
    least, most = [0] * len(AXES), [MOST] * len(AXES)
    text = re.sub(rf"(^|&&) *\( *({COMPARISON}) *\) *(?=&&|$)", r"\1 \2 ", condition.strip())
    while (flatter := re.sub(r"\([^()]*\)|\[[^][]*\]", "_", text)) != text:
        text = flatter
    if re.search(r"""\|\||\bor\b|[?,"']|[^=!<>]=[^=]""", text):
        return least, most
    for term in text.split("&&"):
        if not (match := re.fullmatch(COMPARISON, term.strip())):
            continue
        axis, operator, number = AXES.index(match[1]), match[2], int(match[3])
        if operator[0] != "<":
            least[axis] = max(least[axis], number + (operator == ">"))
        if operator[0] != ">":
            most[axis] = min(most[axis], max(0, number - (operator == "<")))
    return least, most
