"""Which settings a library can take from another process without being built again."""

from dataclasses import replace

from dacl._core.encoding.schema import Schema
from dacl.libraries.stored import State

# These leave the cases and the trees as they are. So do the weights, which stand in "columns".
LIGHT = {"k", "reuse", "calibrations", "metadata", "learned", "indexes"}
LIGHT_IN_STREAMS = {"progress", "fixed_k", "on_event"}


def shape_of(settings: State, keys: set[str]) -> State:
    columns = [
        (name, holds, attribute and replace(attribute, weight=1))
        for name, holds, attribute in settings["columns"]
    ]
    return {key: settings[key] for key in keys} | {"columns": columns}


def have_one_shape(ours: State, theirs: State) -> bool:
    keys = ours.keys() - LIGHT - LIGHT_IN_STREAMS
    return shape_of(ours, keys) == shape_of(theirs, keys)


def reweigh(schema: Schema, settings: State) -> bool:
    """Take the weights of some settings, and say whether tuning has changed any."""
    before, was_tuned = schema.attributes, False
    for name, _, attribute in settings["columns"]:
        if name in before:
            was_tuned |= attribute.weight != before[name].weight and not attribute.weight_is_fixed
            schema.column(name).reweigh(attribute)
    return was_tuned
