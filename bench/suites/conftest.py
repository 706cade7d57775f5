import gc
from functools import partial

import pytest

import dacl
from bench.harness import race as racing


@pytest.fixture
def race(benchmark):
    """`race(group, ours, peers, check)` times a cell, with the garbage collector off for all."""
    gc.disable()
    yield partial(racing.race, benchmark)
    gc.enable()


def pytest_benchmark_update_machine_info(machine_info):
    machine_info.update(variant=dacl.VARIANT, variants=dacl.VARIANTS, package=dacl.__path__[0])
