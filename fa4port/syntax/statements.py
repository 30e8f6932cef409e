"""The extent of statements inside a function."""

from fa4port.syntax.source import SourceFile


def bracketed(file: SourceFile, opener: int) -> range:
    """The tokens between a bracket and its partner."""
    return range(opener + 1, max(opener + 1, file.partners.get(opener, 0)))


def statement_at(file: SourceFile, first: int) -> range:
    """The statement that starts at the token, with any blocks and `else` branches."""
    at = first
    open_ifs = 0
    while at < len(file.words) and file.words[at] != "}":
        word = file.words[at]
        if word == "#" and (line := file.directive_at(at)) and line.first == at:
            at = line.stop
            continue
        is_block = word == "{" and (at == first or file.words[at - 1] in (")", "else"))
        open_ifs += word == "if"
        at = max(at, file.partners.get(at, at)) + 1
        if word == ";" or is_block:
            if not open_ifs or file.word(at) != "else":
                break
            open_ifs -= 1
    return range(first, at)


def if_branches(file: SourceFile, at: int) -> tuple[range, range, range]:
    """The condition of the `if` at the token and its two branches; the second may be empty."""
    condition = bracketed(file, at + 1 + (file.word(at + 1) == "constexpr"))
    chosen = statement_at(file, condition.stop + 1)
    has_else = file.word(chosen.stop) == "else"
    other = statement_at(file, chosen.stop + 1) if has_else else range(chosen.stop, chosen.stop)
    return condition, chosen, other


def loop_parts(file: SourceFile, at: int) -> tuple[range, range]:
    """The condition and the body of the `for` or `while` at the token, or of its `do`."""
    head = bracketed(file, at + 1)
    body = statement_at(file, head.stop + 1)
    if file.words[at] == "for":
        parts = file.split(head.start, head.stop, ";")
        return parts[1] if len(parts) > 1 else head, body
    block = file.partners.get(at - 1, at)
    return head, range(block, at) if file.word(block - 1) == "do" else body
