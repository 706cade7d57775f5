from enum import IntEnum
from typing import Any

DOMAINS: tuple[str | None, ...]

class Form(IntEnum):
    ABSENT = 0
    NONE = 1
    NOT_A_NUMBER = 2
    FLOAT = 3
    INTEGER = 4
    BOOLEAN = 5
    NUMPY_FLOAT = 6
    NUMPY_INTEGER = 7
    DATE = 8
    DATETIME = 9
    TIME = 10
    TIMEDELTA = 11
    CATEGORY = 12
    TAG_SET = 13
    ORIGINAL = 14
    TEXT = 15
    FLOAT32_ARRAY = 16
    FLOAT64_ARRAY = 17
    NUMBER_LIST = 18
    NUMBER_TUPLE = 19
    TAGS_IN_SET = 20
    TAG_FROZENSET = 21
    TAG_LIST = 22
    TAG_TUPLE = 23
    TAG_ARRAY = 24
    FLOAT32 = 25
    FLOAT16 = 26

def is_missing(value: object) -> bool: ...
def domain_of(value: object) -> str | None: ...
def number_of(value: object) -> float: ...
def value_of(x: float, domain: str | None) -> Any: ...
