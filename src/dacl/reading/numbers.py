"""Numbers as people write them: 1,234.5 and 1 234,5 and (12) and $5 and 12 kg."""

import re
from collections.abc import Iterable, Sequence

from dacl.reading.conventions import Conventions

_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY"
# A lone letter needs a space before it, because 5m and 4g are as often codes.
_MEASURE = (
    r"%|°[CF]?|kg|mg|lbs?|oz|km|cm|mm|[µμ]m|mi|ft|m[23²³]|m[lL]|ms|min|km/h|m/s|mph|mpg|rpm"
    r"|[kM]Wh?|hp|[kMG]?Hz|[kh]Pa|[kKMGT]B|kcal|(?<= )(?:[gmlLshtVWK]|in)"
)
UNIT = re.compile(f"{_CURRENCY}|{_MEASURE}")
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{_CURRENCY}) ?)?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<last_sign>-)?(?: ?(?P<after>{UNIT.pattern}))?(?(open)\))"
)
_LOOKALIKES = str.maketrans(
    "\N{MINUS SIGN}–\N{RIGHT SINGLE QUOTATION MARK}\N{FULLWIDTH COMMA}\N{FULLWIDTH FULL STOP}"
    "\N{FULLWIDTH HYPHEN-MINUS}" + "".join(chr(0xFF10 + digit) for digit in range(10)),
    "--',.-0123456789",
)
_INFINITIES = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}
_IDENTIFIER = re.compile(r"0[0-9]+|\+[0-9]{8,}|-?[0-9]{19,}")
_ADDRESS = re.compile(r"[0-2]?[0-9][0-9]?(\.[0-2][0-9][0-9]){3}")  # IPv4, not billions


def _spelling(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    whole = f"[0-9]*|{grouped}|{lakhs}" if mark == "." else f"[0-9]*|{grouped}"
    return re.compile(rf"(?:{whole})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?")


_FITS = {".": _spelling(".", ",").fullmatch, ",": _spelling(",", ".").fullmatch}
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}

Parts = tuple[bool, str, str]  # negative, digits with their marks, unit


def split(cell: str) -> Parts | None:
    """Take a number apart, or return None if the cell is none under either decimal mark."""
    match = _DRESSED.fullmatch(cell if cell.isascii() else cell.translate(_LOOKALIKES))
    if match is None:
        return (cell[0] == "-", "inf", "") if cell.lower() in _INFINITIES else None
    bracket, sign, before, inner_sign, digits, last_sign, after = match.groups("")
    signs = bracket + sign + inner_sign + last_sign
    if len(signs) > 1 or not (_FITS["."](digits) or _FITS[","](digits)):
        return None
    return signs not in ("", "+"), digits, before + after


def are_identifiers(cells: Sequence[str]) -> bool:
    """Whether cells that look like numbers are names for things."""
    return any(map(_is_identifier, cells)) or all(map(_ADDRESS.fullmatch, cells))


def _is_identifier(cell: str) -> bool:
    """Whether an int64 would lose part of the cell: a postcode's zero, a telephone's plus."""
    if not _IDENTIFIER.fullmatch(cell):
        return False
    return cell[0] in "0+" or len(cell) > 20 or abs(int(cell)) >= 2**63


def decimal_mark(parts: Iterable[Parts], conventions: Conventions) -> str | None:
    """The decimal mark of a column, or None if it makes no difference."""
    doubt = None
    for _, digits, _ in parts:
        if "." in digits or "," in digits:
            point, comma = _FITS["."](digits), _FITS[","](digits)
            if not (point and comma):
                return conventions.decimal.settle("." if point else ",", None)
            doubt = doubt or digits
    return conventions.decimal.settle(
        None,
        doubt
        and f"{doubt!r} may have three decimals or a thousands separator: "
        'pass decimal="." or decimal=","',
        "." if conventions.point_is_usual and "." in (doubt or "") else None,
    )


def read(parts: Sequence[Parts], conventions: Conventions) -> list[int | float | None]:
    """The values of one column, with None for a cell that contradicts its decimal mark."""
    units = sorted({unit for _, _, unit in parts})
    if len([unit for unit in units if unit]) > 1 or units == ["", "%"]:
        first, second = (repr(unit) if unit else "none" for unit in units[-2:])
        raise ValueError(
            f"its numbers are in different units, {first} and {second}: "
            "convert them, or name the column in text="
        )
    mark = decimal_mark(parts, conventions) or "."
    fits, to_python = _FITS[mark], _TO_PYTHON[mark]
    values: list[int | float | None] = []
    for negative, digits, _ in parts:
        if digits == "inf" or fits(digits):
            plain = digits.translate(to_python)
            value = int(plain) if plain.isdigit() and len(plain) < 20 else float(plain)
            values.append(-value if negative else value)
        else:
            values.append(None)
    return values
