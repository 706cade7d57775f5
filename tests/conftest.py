from pathlib import Path

import pytest
from makers import MAKERS

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(params=MAKERS)
def make(request):
    """Builds each class of library in turn, from the arguments of CaseLibrary."""
    return MAKERS[request.param]


@pytest.fixture(scope="session")
def data():
    """The folder of public tables."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return DATA


@pytest.fixture(scope="session")
def table(data):
    """Reads a public table as a pandas frame."""
    import pandas as pd

    def read(name):
        (path,) = data.glob(f"{name}.csv*")
        return pd.read_csv(path, keep_default_na=False, na_values=[""])

    return read


@pytest.fixture
def sh(capsys, monkeypatch, tmp_path):
    """Runs commands in a folder that holds cars.csv and cars.dacl."""
    pytest.importorskip("typer")
    pytest.importorskip("pyarrow")
    from shell import CARS, Shell

    monkeypatch.chdir(tmp_path)
    Path("cars.csv").write_text(CARS)
    shell = Shell(capsys, monkeypatch)
    shell("build cars.csv --target price")
    return shell
