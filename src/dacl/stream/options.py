"""The limits and policies of a DACL, checked once."""

from dataclasses import MISSING, dataclass, fields
from typing import Any

from dacl import policies
from dacl.attributes.numbers import amount
from dacl.checks import choice, positive_integer

MOST_LIBRARIES = 4_096
# For each kind of policy, its method and its built-in classes by name, the default first.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "routing": (
        "route",
        {
            "adaptive": policies.Adaptive,
            "virtual": policies.Virtual,
            "real": policies.Real,
            "radius": policies.Radius,
            "stochastic": policies.Stochastic,
        },
    ),
    "retention": (
        "keep",
        {"all": policies.All, "relevant": policies.Relevant, "mistakes": policies.Mistakes},
    ),
    "forgetting": (
        "worth",
        {
            "oldest": policies.Oldest,
            "least_useful": policies.LeastUseful,
            "most_redundant": policies.MostRedundant,
            "random": policies.Random,
        },
    ),
    "upkeep": (
        "review",
        {
            "balance": policies.Balance,
            "incremental": policies.Incremental,
            "disturbance": policies.Disturbance,
            "introspection": policies.Introspection,
        },
    ),
}


def as_policy(kind: str, given: Any) -> Any:
    """A policy from its name, its class or itself; the default for None."""
    method, known = KINDS[kind]
    if given is None or isinstance(given, str):
        given = list(known.values())[0 if given is None else choice(kind, given, list(known))]
    if isinstance(given, type):
        for field in fields(given) if given in known.values() else ():
            if field.default is MISSING:
                raise ValueError(
                    f"this {kind} needs a value: pass dacl.policies.{given.__name__}({field.name})"
                )
        given = given()
    if not callable(getattr(given, method, None)):
        raise TypeError(
            f"{kind} must be one of {', '.join(known)}, or an object with a method {method!r}, "
            f"not {given!r}"
        )
    return given


@dataclass
class Options:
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
        if self.max_libraries is None:
            self.max_libraries = 16 if isinstance(self.routing, policies.Adaptive) else 256
        limits = {"max_cases": 2**53, "max_age": 2**53, "max_libraries": MOST_LIBRARIES}
        for name, most in limits.items():
            if getattr(self, name) is not None:
                setattr(self, name, positive_integer(name, getattr(self, name)))
                if getattr(self, name) > most:
                    raise ValueError(f"{name} must be at most {most:,}")

    def for_core(self) -> tuple[Any, Any, Any, Any, float, int, int, int]:
        """With None for each policy that the core need not call, and 0 for no limit."""
        horizon = getattr(self.routing, "horizon", None)
        return (
            None if type(self.routing) is policies.Adaptive else self.routing,
            None if type(self.retention) is policies.All else self.retention,
            None
            if type(self.forgetting) is policies.Oldest or not self.max_cases
            else self.forgetting,
            None if type(self.upkeep) in (policies.Balance, policies.Incremental) else self.upkeep,
            0 if horizon is None else amount("horizon", horizon),
            self.max_libraries,
            self.max_cases or 0,
            self.max_age or 0,
        )
