"""The decisions of a DACL: retention, routing, forgetting, upkeep, and prediction under drift.

A policy is any object with the method of its protocol. It decides from numbers that the core
works out, and may not call the library.
"""

from dacl._core.stream.arrival import Arrival, Candidate
from dacl._core.stream.growth import Growth
from dacl.policies.drift import Drift
from dacl.policies.forgetting import Forgetting, LeastUseful, MostRedundant, Oldest, Random
from dacl.policies.retention import All, Mistakes, Relevant, Retention
from dacl.policies.routing import Adaptive, Radius, Real, Routing, Stochastic, Virtual
from dacl.policies.upkeep import Balance, Disturbance, Incremental, Introspection, Upkeep

__all__ = [
    "Adaptive",
    "All",
    "Arrival",
    "Balance",
    "Candidate",
    "Disturbance",
    "Drift",
    "Forgetting",
    "Growth",
    "Incremental",
    "Introspection",
    "LeastUseful",
    "Mistakes",
    "MostRedundant",
    "Oldest",
    "Radius",
    "Random",
    "Real",
    "Relevant",
    "Retention",
    "Routing",
    "Stochastic",
    "Upkeep",
    "Virtual",
]
