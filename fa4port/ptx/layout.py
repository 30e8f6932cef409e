"""Break generated C++ into lines of a readable length."""

WIDTH = 100
_CONTINUATION = "    "


def wrap(statement: str, indent: str) -> list[str]:
    """Lines for one statement, each starting with `indent` or more.

    A line ends at the outermost comma, bracket or `=` that lets it fit, so that an argument
    stays whole where it can.
    """
    if len(indent) + len(statement) <= WIDTH:
        return [indent + statement]
    breaks = _break_points(statement)
    lines: list[str] = []
    start, first = 0, 0
    while True:
        margin = indent + _CONTINUATION * bool(lines)
        limit = start + WIDTH - len(margin)
        if len(statement) <= limit or first == len(breaks):
            return [*lines, margin + statement[start:].lstrip()]
        best = first
        for index in range(first, len(breaks)):
            position, depth = breaks[index]
            if position > limit:
                break
            best = index if depth <= breaks[best][1] else best
        lines.append(margin + statement[start : breaks[best][0]].strip())
        start, first = breaks[best][0], best + 1


def _break_points(statement: str) -> list[tuple[int, int]]:
    """Where a line may end, with the depth of brackets there. Text in quotes is never split."""
    points = []
    depth = 0
    for position, character in enumerate(statement):
        if character in "\"'\n":
            break
        previous, following = statement[position - 1], statement[position + 1 : position + 2]
        opens_template = character == "<" and previous.isalnum()
        closes_template = character == ">" and previous not in " ->" and following == "("
        depth += (character in "({" or opens_template) - (character in ")}" or closes_template)
        is_assignment = character == "=" and previous == following == " "
        opens_call = character == "(" and previous == ">" and following != ")"
        if character == "," or is_assignment or opens_call:
            points.append((position + 1, depth))
    return points
