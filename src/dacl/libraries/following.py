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


def reweigh(schema: Schema, settings: State) -> None:
    for name, _, attribute in settings["columns"]:
        if name in schema.attributes:
            schema.column(name).reweigh(attribute)
