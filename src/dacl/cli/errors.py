"""Messages of the Python interface, in the words of the command line."""

import re

_OPTIONS = (
    "missing|text|kinds|decimal|dayfirst|first_year|merge_spellings|header|skip|footer|names"
    "|comment|separator|quote|escape|encoding|sheet|records|orient|precedents"
    "|target|task|ignore|group_by|max_cases|max_age|max_libraries|tolerance"
)
# Quoted text is matched only to be passed over: it is the user's own.
_PYTHON = re.compile(
    rf"""(?<![\w=])'[^']*'|\b(?P<option>{_OPTIONS})=(?P<value>True|False|None|\d+|"[^"]*"|'[^']*')?"""
    r"|(?<!data )(?<!last )\brow (?P<row>\d+)"
)
_DECLARE = re.compile(r"declare it in attributes= as dacl\.Vector\(\).*")
_FLAGS = {
    'decimal="."': "--decimal '.'",
    'decimal=","': "--decimal ','",
    "dayfirst=": "--dayfirst, --monthfirst",
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "header=False": "--header 0",
    "precedents=None": "--afresh",
    "kinds=": "--as NAME=KIND",
    "merge_spellings=True": "--merge-spellings",
}


def _reworded(match: re.Match[str]) -> str:
    if match["row"]:
        return f"data row {int(match['row']) + 1}"  # The library counts rows from 0.
    if not match["option"]:
        return match[0]
    value = re.sub(r'^"(\w+)"$', r"\1", match["value"] or "")
    flag = f"--{match['option'].replace('_', '-')} {value}"
    return _FLAGS.get(match[0], flag.strip())


def reworded(error: BaseException | str) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, KeyError) and error.args:
        text = str(error.args[0])
    return _PYTHON.sub(
        _reworded, _DECLARE.sub("pass --as NAME=vector, location, tags or text", text)
    )
