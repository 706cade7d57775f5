"""The JSON that each route takes and gives, which is also its OpenAPI description.

Only types and the server's own limits are checked here. The library judges the values, so that its
messages reach the caller.
"""

from typing import Annotated, Any, NotRequired, Required, TypeAlias

from pydantic import ConfigDict, Field, with_config

# pydantic refuses the standard library's TypedDict before Python 3.12.
from typing_extensions import TypedDict

from dacl.options import SEARCHES
from dacl.serve.limits import MOST_MATCHES, MOST_ROWS

Case: TypeAlias = Annotated[
    dict[str, Any],
    Field(description="Values by column. Times are ISO 8601, and tags, places and vectors lists."),
]
Table: TypeAlias = Annotated[list[Case], Field(max_length=MOST_ROWS)]
Id: TypeAlias = Annotated[Any, Field(description="The id of a case, as answers spell it.")]
Weights: TypeAlias = Annotated[dict[str, float], Field(description="Weights by attribute.")]
Coverage: TypeAlias = Annotated[float, Field(description="The share that an interval should hold.")]
Radius: TypeAlias = Annotated[float, Field(description="The greatest distance, from 0 to 1.")]
Explain: TypeAlias = Annotated[bool, Field(description="Whether to add the reasons.")]


@with_config(ConfigDict(extra="forbid", strict=True))
class Body(TypedDict):
    pass


class Options(Body, total=False):
    weights: Weights | None
    where: Annotated[
        Any, Field(description="Conditions by column, or a list of such objects, one to be met.")
    ]
    exclude: Annotated[Any, Field(description="The ids of cases to leave out.")]
    prefer: Annotated[dict[str, str] | None, Field(description='"low" or "high" by attribute.')]
    distinct: Annotated[str | None, Field(description="One match for each value of this column.")]
    diversity: Annotated[
        float | None, Field(description="From 0 to 1, how varied the matches are.")
    ]
    search: Annotated[str | None, Field(description=f"One of {', '.join(SEARCHES)}.")]
    probe: Annotated[int | None, Field(description="How many of the nearest meta-cases to search.")]


class Nearest(Options, total=False):
    k: Annotated[int, Field(le=MOST_MATCHES, description="How many cases.")] | None


class Retrieve(Nearest, total=False):
    query: Required[Case]
    radius: Radius | None
    explain: Explain


class Similar(Nearest, total=False):
    id: Required[Id]
    radius: Radius | None
    explain: Explain


class NextQuestion(Options):
    query: Case


class Reuse(Nearest, total=False):
    query: Required[Case]
    coverage: Coverage
    explain: Explain


class RetrieveMany(Nearest, total=False):
    table: Required[Table]
    radius: Radius | None


class PredictMany(Nearest, total=False):
    table: Required[Table]
    coverage: Coverage | None


class Model(Body, total=False):
    weights: Weights


class Retain(Body):
    case: Case


class Rows(Body):
    table: Table


class Revise(Body):
    id: Id
    changes: Case


class Forget(Body):
    ids: Annotated[list[Id], Field(max_length=MOST_ROWS)]


class SetWeights(Body):
    weights: Weights


# These two come from the URL, where everything is text, so they are not strict.


@with_config(ConfigDict(extra="forbid"))
class Listing(TypedDict, total=False):
    offset: Annotated[int, Field(ge=0, description="How many cases to pass over.")]
    limit: Annotated[int, Field(ge=0, le=MOST_ROWS, description="How many to give: 100 if unsaid.")]


@with_config(ConfigDict(extra="forbid"))
class Lookup(TypedDict):
    id: Annotated[str, Field(description="The id of a case, as text or in JSON.")]


# The answers.


class Stored(TypedDict):
    id: Id
    case: Case


class Match(Stored):
    distance: float
    similarity: float


class Matches(TypedDict):
    matches: list[Match]
    reasons: NotRequired[list[dict[str, Any]]]


class Prediction(Matches):
    value: Any
    probabilities: dict[str, float]
    interval: list[float] | None
    adjustments: list[dict[str, Any]]


class Question(TypedDict):
    attribute: str | None


class Neighbours(TypedDict):
    ids: list[list[Id]]
    distances: list[list[float]]


class Predictions(TypedDict):
    values: list[Any]
    probabilities: NotRequired[list[dict[str, float | None]]]
    intervals: NotRequired[list[list[float] | None]]


class Cases(TypedDict):
    total: int
    cases: list[Stored]


class Toml(TypedDict):
    toml: str


class Kept(TypedDict):
    id: Id


class Changed(TypedDict):
    ids: list[Id]


class Problem(TypedDict):
    detail: str
