"""The limits and policies of a DACL, from what a user gave, checked once."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, Literal, TypeAlias

import numpy as np

from dacl.attributes.numbers import amount
from dacl.checks import choice, positive_integer
from dacl.policies.constant import method_of
from dacl.policies.drift import Drift
from dacl.policies.forgetting import LeastUseful, MostRedundant, Oldest, Random
from dacl.policies.retention import All, Mistakes, Relevant
from dacl.policies.routing import Adaptive, Radius, Real, Stochastic, Virtual
from dacl.policies.upkeep import Balance, Disturbance, Incremental, Introspection

# The policies that need no value, and so can be given by name.
RoutingName: TypeAlias = Literal["adaptive"]
RetentionName: TypeAlias = Literal["all", "mistakes"]
ForgettingName: TypeAlias = Literal["oldest", "least_useful", "most_redundant", "random"]
UpkeepName: TypeAlias = Literal["balance", "incremental", "disturbance", "introspection"]

MOST_LIBRARIES = 4_096
# For each kind of policy, its method and its built-in classes by name, the default first.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "routing": (
        "route",
        {
            "adaptive": Adaptive,
            "virtual": Virtual,
            "real": Real,
            "radius": Radius,
            "stochastic": Stochastic,
        },
    ),
    "retention": (
        "keep",
        {"all": All, "relevant": Relevant, "mistakes": Mistakes},
    ),
    "forgetting": (
        "worth",
        {
            "oldest": Oldest,
            "least_useful": LeastUseful,
            "most_redundant": MostRedundant,
            "random": Random,
        },
    ),
    "upkeep": (
        "review",
        {
            "balance": Balance,
            "incremental": Incremental,
            "disturbance": Disturbance,
            "introspection": Introspection,
        },
    ),
}


def as_policy(kind: str, given: Any) -> Any:
    """A policy from its name, its class or itself; the default for None."""
    method, known = KINDS[kind]
    if given is None or isinstance(given, str):
        given = list(known.values())[0 if given is None else choice(kind, given, list(known))]
    if isinstance(given, type):
        if given in known.values() and (
            needed := [f.name for f in fields(given) if f.default is MISSING]
        ):
            raise ValueError(
                f"this {kind} needs a value: pass dacl.policies.{given.__name__}({needed[0]})"
            )
        given = given()
    if not callable(getattr(given, method, None)):
        raise TypeError(
            f"{kind} must be one of {', '.join(known)}, or an object with a method {method!r}, "
            f"not {given!r}"
        )
    return given


def as_drift(given: Any) -> Drift | None:
    """The policy for True, and None for False."""
    if isinstance(given, type) and issubclass(given, Drift):
        return given()
    if isinstance(given, Drift):
        return given
    if not isinstance(given, int | np.integer | np.bool_ | None):
        raise TypeError(f"drift must be True, False or a dacl.policies.Drift, not {given!r}")
    return Drift() if given else None


def for_predictor(drift: Drift) -> dict[str, Any]:
    """The keywords of the core's `DriftPredictor`. Only `prefers` uses the margin and the lead."""
    names = {field.name for field in fields(Drift)} - {"margin", "lead"}
    return {name: getattr(drift, name) for name in (*names, "prefers", "is_surprised")}


@dataclass
class Governance:
    """Everything that governs a stream. A policy's name or None is replaced by the policy."""

    max_cases: int | None
    max_age: int | None
    max_libraries: Any
    routing: Any
    retention: Any
    forgetting: Any
    upkeep: Any

    def __post_init__(self) -> None:
        for kind in KINDS:
            setattr(self, kind, as_policy(kind, getattr(self, kind)))
        # A subclass of Adaptive that routes in its own way must be asked, and so needs a limit.
        is_adaptive = getattr(type(self.routing), "route", None) is Adaptive.route
        if self.max_libraries is None and not is_adaptive:
            self.max_libraries = 16 if isinstance(self.routing, Adaptive) else 256
        limits = {"max_cases": 2**53, "max_age": 2**53, "max_libraries": MOST_LIBRARIES}
        for name, most in limits.items():
            if getattr(self, name) is not None:
                setattr(self, name, positive_integer(name, getattr(self, name)))
                if getattr(self, name) > most:
                    raise ValueError(f"{name} must be at most {most:,}")

    def for_placement(self) -> dict[str, Any]:
        """The keywords of the core's `ByStream`: the policies' methods, and the limits."""
        # Without a limit no case ever goes for its worth, so none is asked for.
        forgetting = self.forgetting if self.max_cases else None
        horizon = getattr(self.routing, "horizon", None)
        return {
            "keep": method_of(self.retention, "keep"),
            "route": self.routing.route,
            "revisits": method_of(self.routing, "revisits"),
            "horizon": 0 if horizon is None else amount("horizon", horizon),
            "worth": method_of(forgetting, "worth"),
            "reappraise": method_of(forgetting, "reappraise"),
            "feedback": method_of(forgetting, "feedback"),
            "recheck": bool(getattr(forgetting, "recheck", False)),
            "review": method_of(self.upkeep, "review"),
            "max_libraries": self.max_libraries or MOST_LIBRARIES,
            "max_cases": self.max_cases or 0,
            "max_age": self.max_age or 0,
        }
