"""Messages of the Python interface, in the words of the command line."""

import re

_OPTIONS = (
    "missing|text|kinds|decimal|dayfirst|first_year|merge_spellings|header|skip|footer|names"
    "|comment|separator|quote|escape|encoding|sheet|records|orient|precedents"
    "|target|task|ignore|group_by|max_cases|max_age|max_libraries|tolerance"
    "|class_weight|case_weight"
)
# Quoted text is matched only to be passed over: it is the user's own.
_PYTHON = re.compile(
    rf"""(?<![\w=])'[^']*'|\b(?P<option>{_OPTIONS})=(?P<value>True|False|None|\d+|"[^"]*"|'[^']*')?"""
    r"|(?<!data )(?<!last )\brow (?P<row>\d+)"
)
# Each of these is a phrase about Python, and what takes its place.
_PHRASES = {
    r"declare it in attributes= as dacl\.Vector\(\).*": (
        "pass --as NAME=vector, location, tags or text"
    ),
    r"^(where|exclude|prefer|distinct|diversity|groups|time|coverage)"
    r"(?=:| ['\"\d]| must| takes)": r"--\1",
    r"a tuple or a comparison is a range, but (categories .* have no order)": r"\1",
    r"; (or )?give a set or list (for any of several values|of texts)": "; NAME=A,B gives a choice",
    r", so a range can only be \(None, None\), which any of them passes": "",
    r"a tuple is a range \(low, high\), which .* cannot be": "tags have no order",
    r"the range \(.*\) runs backwards": "the range runs backwards",
    r"declare the column Ordinal$": 'give the column kind = "ordinal" in a --model',
    r"a column that is declared a Location$": "a column of places: pass --as NAME=location",
    r'(?<="missing" takes )True or False': "true or false",
    r"adaptation= and": "[adaptation] and",
    r"give a dict of what each category .*": "give the worths of its values",
    r"PerUnit needs per= as a timedelta": "per must be a duration such as { days = 30 }",
    r"weight and unknown= to it": "weight and unknown to it",
}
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
    for phrase, replacement in _PHRASES.items():
        text = re.sub(phrase, replacement, text)
    return _PYTHON.sub(_reworded, text)
