import pytest
from subjects import SUBJECTS

from dacl.storage import compaction, snapshots


@pytest.fixture(params=SUBJECTS)
def subject(request):
    return SUBJECTS[request.param]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cases.dacl"


@pytest.fixture
def eager(monkeypatch):
    """Small blocks and no least waste keep a compaction under way much of the time."""
    monkeypatch.setattr(compaction, "LEAST_WASTE", 0)
    monkeypatch.setattr(snapshots, "BLOCK_CELLS", 0)
