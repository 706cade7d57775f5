"""`dacl serve`, as a process."""

import time
from datetime import date

import pytest
from servers import TOKEN, flats, serving

import dacl

pytest.importorskip("dacl.serve", exc_type=ImportError)
pytest.importorskip("httpx")
import httpx
from shell import Shell


@pytest.fixture
def path(tmp_path):
    flats().save(tmp_path / "flats.dacl")
    return tmp_path / "flats.dacl"


def connect(address, **options):
    # With no connection kept, requests are spread over the workers.
    limits = httpx.Limits(max_keepalive_connections=0)
    return httpx.Client(base_url=address, trust_env=False, timeout=60, limits=limits, **options)


def test_by_default_it_follows_the_file_and_reads_on_loopback(path):
    before = path.read_bytes()
    with serving(path) as address, connect(address) as client:
        assert address.startswith("http://127.0.0.1:")
        found = client.post("/retrieve", json={"query": {"area": 50}}).json()
        assert found == flats().retrieve({"area": 50}).as_dict()
        assert client.post("/forget", json={"ids": ["F1"]}).status_code == 403
        assert client.get("/cases", headers={"host": "rebound.example"}).status_code == 403
        assert path.read_bytes() == before
        dacl.CaseLibrary({"day": [date(2024, 1, 31)]}).save(path)
        for _ in range(3000):
            if client.post("/retrieve", json={"query": {"day": "2024-02-01"}}).is_success:
                break
            time.sleep(0.01)
        assert client.get("/case?id=0").json()["case"] == {"day": "2024-01-31"}


def test_two_workers_change_one_file(path):
    names = [f"G{n}" for n in range(20)]
    with (
        serving(path, "--write", workers=2, token=TOKEN) as address,
        connect(address, headers={"authorization": f"Bearer {TOKEN}"}) as client,
    ):
        assert client.get("/cases", headers={"authorization": ""}).status_code == 401
        for name in names:
            assert client.post("/retain", json={"case": {"name": name}}).json() == {"id": name}
        assert client.post("/retain", json={"case": {"name": "G19"}}).status_code == 422
    with dacl.open(path) as library:
        assert list(library)[20:] == names


@pytest.mark.parametrize(
    ("make", "flags", "words"),
    [
        (flats, "--host 0.0.0.0", "needs a token"),
        (flats, "--host=", "needs a token"),
        (lambda: flats(dacl.DACL), "--write --workers 2", "--workers 1"),
        (lambda: dacl.KDTree([[0.0]]), "--workers 2", "a KDTree cannot be served"),
        (lambda: dacl.PreferenceLibrary({"x": (0, 1)}), "", "a PreferenceLibrary cannot be served"),
    ],
)
def test_what_cannot_be_served_is_refused(make, flags, words, path, capsys, monkeypatch):
    import uvicorn

    from dacl.serve.worker import create

    # Nothing may listen, even if a check fails to refuse.
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: create())
    monkeypatch.setattr("os.environ", {})
    make().save(path)
    shell = Shell(capsys, monkeypatch)
    shell(f"serve {flags}", path, status=1)
    assert words in shell.err


def test_a_stalled_client_cannot_keep_it_from_stopping(path, capsys, monkeypatch):
    import uvicorn

    settings = {}
    monkeypatch.setattr(uvicorn, "run", lambda *_, **options: settings.update(options))
    monkeypatch.setattr("os.environ", {})
    Shell(capsys, monkeypatch)("serve", path)
    assert settings["timeout_graceful_shutdown"] == 10
