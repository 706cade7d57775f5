"""An open episode as a dict that JSON can hold, and back.

The dict may have been with a web client, so nothing in it is trusted. Values are written as in a
file, which keeps their types: a tuple in `where` is a range, and a list is not.
"""

import json
import reprlib
import zlib
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any, NamedTuple, Self, get_args

import numpy as np

from dacl.options import Where
from dacl.preferences.searches import Answer, Verdict
from dacl.preferences.space import Points, Space
from dacl.results.as_json import plain

VERSION = 1
KEYS = ("version", "problem", "where", "seed", "answers", "asked", "checksum")
# Resuming gives each answer again, so their number bounds what a client can cost.
MOST_ANSWERS = 500
SEEDS = 2**31


class Transcript(NamedTuple):
    """All that an episode depends on, besides its library."""

    problem: dict[Any, Any]
    where: Where | None
    seed: int
    answers: list[Answer]
    asked: Points | None

    def checksum(self, space: Space) -> int:
        """Of the solutions named, so that a row of one catalogue is not taken for another's."""
        pairs = [pair for _, pair in self.answers] + ([] if self.asked is None else [self.asked])
        solutions = [space.solution(point) for pair in pairs for point in pair]
        return zlib.crc32(json.dumps(plain([list(space.attributes), solutions])).encode())

    def as_dict(self, space: Space) -> dict[str, Any]:
        from dacl.storage.values import Encoder  # It loads only for those who save.

        if len(self.answers) > MOST_ANSWERS:
            raise ValueError(f"an episode of more than {MOST_ANSWERS} answers cannot be saved")
        problem, where = json.loads(json.dumps(Encoder().each([self.problem, self.where], 0)))
        answers = [[verdict, *pair.tolist()] for verdict, pair in self.answers]
        asked = None if self.asked is None else self.asked.tolist()
        values = VERSION, problem, where, self.seed, answers, asked, self.checksum(space)
        return dict(zip(KEYS, values, strict=True))

    @classmethod
    def from_dict(cls, saved: Any, space: Space, enums: Iterable[type[Enum]]) -> Self:
        if not isinstance(saved, Mapping):
            raise TypeError(
                f"a saved episode is the dict of as_dict(), not a {type(saved).__name__}"
            )
        if missing := [key for key in KEYS if key not in saved]:
            raise ValueError(f"the saved episode has no {missing[0]!r}")
        if not is_whole(saved["version"], VERSION, VERSION + 1):
            raise refusal("version", saved["version"], str(VERSION))
        if not is_whole(saved["seed"], 0, SEEDS):
            raise refusal("seed", saved["seed"], f"a whole number below {SEEDS}")
        listed = saved["answers"]
        if type(listed) is not list or len(listed) > MOST_ANSWERS:
            raise refusal("answers", listed, f"a list of at most {MOST_ANSWERS}")
        answers = [answer_from(each, f"answer {n}", space) for n, each in enumerate(listed)]
        asked = None if saved["asked"] is None else pair_from(saved["asked"], "open pair", space)
        problem, where = (value_from(saved[key], key, enums) for key in ("problem", "where"))
        transcript = cls(problem, where, saved["seed"], answers, asked)
        checksum = saved["checksum"]
        if not is_whole(checksum, 0, 2**32) or checksum != transcript.checksum(space):
            raise ValueError("the saved episode has been changed, or is of another library")
        return transcript


def refusal(part: str, given: Any, wanted: str) -> ValueError:
    return ValueError(
        f"the {part} of the saved episode must be {wanted}, not {reprlib.repr(given)}"
    )


def is_whole(value: Any, start: int, stop: int) -> bool:
    return type(value) is int and start <= value < stop


def value_from(tree: Any, part: str, enums: Iterable[type[Enum]]) -> Any:
    from dacl.storage.values import Decoder

    class Wary(Decoder):
        def tagged(self, entry: dict[str, Any]) -> Any:
            value = super().tagged(entry)
            # A few bytes could describe a billion empty rows, and listing those takes all memory.
            if isinstance(value, np.ndarray) and value.ndim > 1 and value.size == 0:
                raise ValueError("an array has rows with nothing in them")
            return value

    try:
        return Wary(enums).decode(json.dumps(tree).encode())
    except Exception as error:
        raise ValueError(f"the {part} of the saved episode cannot be read: {error}") from None


def answer_from(given: Any, part: str, space: Space) -> Answer:
    verdict = given[0] if type(given) is list and given else None
    for known in get_args(Verdict):
        if type(verdict) is str and verdict == known:
            return Answer(known, pair_from(given[1:], part, space))
    raise refusal(part, given, '"win", "tie" or "skip", and two solutions')


def pair_from(given: Any, part: str, space: Space) -> Points:
    def is_point(point: Any) -> bool:
        if space.no_points.ndim == 1:
            return is_whole(point, 0, 2**62)
        if type(point) is not list or len(point) != space.no_points.shape[1]:
            return False
        return all(type(x) in (int, float) and abs(x) <= 1e100 for x in point)

    if type(given) is list and len(given) == 2 and all(map(is_point, given)):
        pair = np.array(given, space.no_points.dtype)
        if space.holds(pair).all() and not np.array_equal(*pair):
            return pair
    raise refusal(part, given, "about two solutions of this library")
