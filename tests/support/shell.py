"""The commands, run in this process beside a small table and its library."""

import io
import json
import sys

from dacl.cli.app import run

CARS = """make,Model year,zip,sold,used,price
audi,2012,02134,2024-01-31,true,9500
ford,2016,10001,2024-02-01,false,16900
ford,2011,10001,2024-03-15,true,4900
kia,2018,94105,2024-04-02,true,12800
"""


class Shell:
    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch = capsys, monkeypatch

    def __call__(self, line, *more, stdin="", status=0):
        self.monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        found = run([*line.split(), *map(str, more)])
        out, self.err = self.capsys.readouterr()
        assert found == status, self.err
        return out

    def json(self, line, *more):
        return json.loads(self(line, *more, "--json"))

    def ids(self, line, *more):
        return [match["id"] for match in self.json(f"query {line}", *more)]
