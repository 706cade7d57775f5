"""Numbers as people write them: 1,234.5 and 1 234,5 and $5 and 12 kg."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from dacl.reading.columns import Column, masked
from dacl.reading.rules import Rules, are_mixed

_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY"
# A lone letter needs a space before it, because 5m and 4g are as often codes.
_UNIT = (
    rf"{_CURRENCY}|%|°[CF]?|kg|mg|lbs?|oz|km|cm|mm|[µμ]m|mi|ft|m[23²³]|m[lL]|ms|min|km/h|m/s|mph"
    r"|mpg|rpm|[kM]Wh?|hp|[kMG]?Hz|[kh]Pa|[kKMGT]B|kcal|(?<= )(?:[gmlLshtVWK]|in)"
)
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?:(?P<before>{_CURRENCY}) ?)?(?P<inner_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?0*[0-9]{1,3})?)"
    rf"(?P<last_sign>-)?(?: ?(?P<after>{_UNIT}))?(?(open)\))"
)
_LOOKALIKES = str.maketrans(
    "\N{MINUS SIGN}–\N{RIGHT SINGLE QUOTATION MARK}\N{FULLWIDTH COMMA}\N{FULLWIDTH FULL STOP}"
    "\N{FULLWIDTH HYPHEN-MINUS}" + "".join(chr(0xFF10 + digit) for digit in range(10)),
    "--',.-0123456789",
)
_INFINITIES = {"inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"}
# A postcode has a leading zero, and a telephone a plus. Two digits, as in 07, are only padding.
_IDENTIFIER = re.compile(r"0[0-9]{2,}|\+[0-9]{8,}|-?[0-9]{20,}")
_PART_NUMBER = re.compile(r"[0-9]+E[0-9]+|[0-9]{2,}e[0-9]+")
_ADDRESS = re.compile(r"[0-2]?[0-9][0-9]?(\.[0-2][0-9][0-9]){3}")  # IPv4 looks like billions.


def _spelling(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:[{other}][0-9]{{2}})+[{other}][0-9]{{3}}"
    whole = f"[0-9]*|{grouped}|{lakhs}" if mark == "." else f"[0-9]*|{grouped}"
    return re.compile(rf"(?:{whole})(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?")


_FITS = {".": _spelling(".", ",").fullmatch, ",": _spelling(",", ".").fullmatch}
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}

Parts = tuple[str, str, str]  # These are the sign, the digits with their marks, and the unit.


def split(cell: str) -> Parts | None:
    """Take a number apart, or return None if the cell is none under either decimal mark."""
    if not (match := _DRESSED.fullmatch(cell if cell.isascii() else cell.translate(_LOOKALIKES))):
        return ("-" * (cell[0] == "-"), "inf", "") if cell.lower() in _INFINITIES else None
    bracket, sign, before, inner_sign, digits, last_sign, after = match.groups("")
    signs = bracket + sign + inner_sign + last_sign
    if len(signs) > 1 or not (_FITS["."](digits) or _FITS[","](digits)):
        return None
    # Outside accounts, (1) and 1- are as often a footnote and a grade.
    if (bracket or last_sign) and not re.fullmatch(_CURRENCY, before + after):
        signs = "?"
    return signs.strip("+"), digits, before + after


def are_identifiers(cells: Sequence[str]) -> bool:
    """Whether cells that look like numbers are names for things."""
    others = [cell for cell in cells if not cell.isdecimal()]
    return (
        any(map(_IDENTIFIER.fullmatch, cells))
        or any(len(cell) == 19 and cell.isdecimal() and int(cell) >= 2**63 for cell in cells)
        or any(cell[1:] in cells for cell in cells if len(cell) == 2 and cell[0] == "0")
        or all(map(_ADDRESS.fullmatch, cells))
        or (bool(others) and all(map(_PART_NUMBER.fullmatch, others)))
    )


def decimal_mark(parts: Iterable[Parts], rules: Rules) -> str | None:
    """The decimal mark of a column, or None if it makes no difference."""
    doubt = None
    for _, digits, _ in parts:
        if "." in digits or "," in digits:
            if not ((point := _FITS["."](digits)) and _FITS[","](digits)):
                return rules.settle("decimal", "." if point else ",", None)
            doubt = doubt or digits
    usual = "." if rules.conventions.point_is_usual and "." in (doubt or "") else None
    doubt = doubt and f'{doubt!r} may have decimals or thousands: pass decimal="." or decimal=","'
    return rules.settle("decimal", None, doubt, usual)


def read(parts: Sequence[Parts], rules: Rules) -> list[int | float | Decimal | None]:
    """The values of one column, with None for a cell that contradicts its decimal mark."""
    units = sorted({unit for _, _, unit in parts})
    if are_mixed(units):
        raise ValueError(f"its numbers are in different units, {units[-2:]}: convert them")
    if any(units):
        rules.found["unit"] = units[-1]
    mark = decimal_mark(parts, rules) or "."
    fits, to_python = _FITS[mark], _TO_PYTHON[mark]
    values: list[int | float | Decimal | None] = []
    for sign, digits, _ in parts:
        if sign == "?" and rules.kind not in ("numeric", "decimal"):
            raise ValueError(f'({digits}) or {digits}- is negative only if kinds= says "numeric"')
        plain = digits.translate(to_python)
        convert = Decimal if rules.kind == "decimal" else int if plain.isdigit() else float
        value = convert(f"-{plain}" if sign else plain) if digits == "inf" or fits(digits) else None
        if digits != "inf" and value in (np.inf, -np.inf):
            raise ValueError(f"{digits!r} is too large for a number: correct it")
        values.append(value)
    return values


def without_codes(column: Column, codes: set[str]) -> Column:
    """Mask codes by value, so that -999 also finds -999.0. A float32 keeps its own precision."""
    for sign, digits, _ in filter(None, map(split, codes)):
        code = "-" * len(sign) + digits.translate(_TO_PYTHON["." if _FITS["."](digits) else ","])
        number = int(code) if digits.isdigit() else float(code)
        if isinstance(column, list):
            column = [None if value in (number, Decimal(code)) else value for value in column]
        elif column.dtype.kind in "if":
            with np.errstate(over="ignore"):
                found = np.ma.getdata(column) == number
            column = masked(np.ma.getdata(column), found | np.ma.getmaskarray(column))
    return column
