"""How one row of delimited text is cut into cells."""

import re
from collections import Counter

from dacl.reading.cells import is_value
from dacl.reading.layout import Layout

_SEPARATORS = "\t;|,"  # A tie goes to the one least likely to be inside a cell.
_UNUSED = "\r"  # This stands for a mark that is not in use, since no decoded text has it.


class Dialect:
    """The marks of a file. Its first lines show the separator, unless that is given."""

    def __init__(self, sample: str, layout: Layout) -> None:
        self.quote = '"' if layout.quote is None else layout.quote or _UNUSED
        self.escape = layout.escape if layout.escape not in (None, "", self.quote) else _UNUSED
        self.comment = "#[ \t#]" if layout.comment is None else re.escape(layout.comment or "\r")
        q, e = re.escape(self.quote), re.escape(self.escape)
        sample = re.sub(f"(?m)^(?={self.comment}).*", "", sample)
        # The sample may end inside a vector, which numpy prints on hundreds of lines.
        sample = re.sub(rf"{e}.|{q}(?:{e}.|[^{q}{e}])*{q}|{q}\[[^{q}]*\Z", "x", sample)
        lines = [line for line in sample.split("\n") if line.strip()][:200] or [""]
        self.separator = layout.separator or max(_SEPARATORS, key=lambda s: _fit(lines, s))
        self.width = Counter(len(self.split(line)) for line in lines).most_common(1)[0][0]
        if self.width == 1 and not layout.separator and _are_aligned(lines[0], lines[-1]):
            raise ValueError('spaces may part its columns: pass separator=" " or separator=","')
        s = " \t" if self.separator == " " else re.escape(self.separator)
        end = r"[ \t]*\n|[ \t]+" if self.separator == " " else rf"{s}|\n"
        quoted = rf" *{q}((?:{e}.|{q}{q}|[^{q}{e}]++)*){q} *?"
        bare = rf"(?! *{q})((?:{e}.|[^{s}{e}\n]++)*)"
        self._cell = re.compile(f"(?:{quoted}|{bare})({end})", re.DOTALL)
        self._escaped = re.compile(rf"{e}[{q}{s}{e}\n]")
        self._escaped_or_doubled = re.compile(f"{self._escaped.pattern}|{q}{q}")

    def split(self, line: str) -> list[str]:
        """The cells of a line, as if it had no quotes."""
        return line.split() if self.separator == " " else line.split(self.separator)

    def row(self, text: str, start: int) -> tuple[list[str] | None, int]:
        """The cells of the row at `start`, or None if its quotes are broken, and where it ends."""
        line = text[start : text.index("\n", start)]
        if self.quote not in line and self.escape not in line:
            return self.split(line), start + len(line) + 1
        cells, end = [], start + (len(line) - len(line.lstrip()) if self.separator == " " else 0)
        while match := self._cell.match(text, end):
            marks = self._escaped if match[1] is None else self._escaped_or_doubled
            cells.append(marks.sub(lambda pair: pair[0][1], match[1] or match[2] or ""))
            end = match.end()
            if match[3].endswith("\n"):
                return cells, end
        return None, start + len(line) + 1


def _fit(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many lines the separator cuts alike."""
    count, alike = Counter(line.count(separator) for line in lines).most_common(1)[0]
    return (alike if count else 0), not count and separator == ","


def _are_aligned(first: str, last: str) -> bool:
    values = [is_value(word) for word in last.split()]
    is_like_first = len(values) == len(first.split()) and (any(values) or "  " in last.strip())
    return len(values) > 1 and not is_value(last.strip()) and (all(values) or is_like_first)
