"""The command as a process: pipes, signals, a terminal, and the examples of its manual."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import pytest

import dacl

pytest.importorskip("typer")
pytest.importorskip("pyarrow")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell and signals")

DACL = [sys.executable, "-m", "dacl"]
PAGE = Path(__file__).resolve().parents[2] / "docs" / "reference" / "command-line.md"
EXAMPLE = re.compile(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)


@pytest.fixture
def library(tmp_path):
    path = tmp_path / "numbers.dacl"
    columns = {f"a_long_column_name_{i}": range(20_000) for i in range(6)}
    dacl.CaseLibrary({"x": range(20_000)} | columns).save(path)
    return path


def test_the_manual(tmp_path):
    pytest.importorskip("matplotlib")
    examples = EXAMPLE.findall(PAGE.read_text("utf-8"))
    assert examples
    for script, output in examples:
        command = ["sh", "-ec", f'dacl() {{ {shlex.join(DACL)} "$@"; }}\n{script}']
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        if output:
            assert re.findall(r"[^\s─]+", result.stdout) == re.findall(r"[^\s─]+", output)


@pytest.mark.parametrize(("sent", "status"), [("SIGKILL", -9), ("SIGINT", 130)])
def test_acknowledged_cases_survive(library, sent, status):
    with subprocess.Popen([*DACL, "learn", library, "--json"], stdin=PIPE, stdout=PIPE) as process:
        ids = []
        for x in range(5):
            process.stdin.write(b'{"x": %d}\n' % x)
            process.stdin.flush()
            ids.append(json.loads(process.stdout.readline())["id"])
        process.send_signal(getattr(signal, sent))
        assert process.wait(30) == status
    cases = dacl.load(library)
    assert [cases[case_id] for case_id in ids] == [{"x": x} for x in range(5)]


def test_a_closed_pipe_is_quiet(library):
    with subprocess.Popen([*DACL, "export", library], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline().startswith(b"x,")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_table_on_standard_input():
    command = [*DACL, "query", "-", "x=4", "--json"]
    result = subprocess.run(command, input=b"x,y\n1,a\n5,b\n", capture_output=True, check=True)
    assert json.loads(result.stdout)[0]["case"] == {"x": 5, "y": "b"}


def test_a_terminal_gets_progress_and_whole_columns(library):
    screen, terminal = os.openpty()
    environment = os.environ | {"COLUMNS": "60", "TERM": "xterm"}
    command, shown = [*DACL, "query", library, "x=7"], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):  # how Linux reports the end
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"Loading numbers.dacl" in shown
    assert all(b"a_long_column_name_%d" % i in shown for i in range(6))


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", ["export --json", "export", "export -o a.xlsx", "query x=1"])
def test_a_full_disk_is_an_error(library, tmp_path, command, unbuffered):
    import resource

    verb, *flags = command.split()
    with (tmp_path / "out").open("wb") as file:
        result = subprocess.run(
            [*DACL, verb, library, *flags],
            cwd=tmp_path,
            stdout=file,
            stderr=PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        )
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1), result.stderr


@pytest.mark.parametrize("step", ["pyarrow.csv:read_csv", "dacl.reading.arrow:as_numpy"])
def test_ctrl_c_while_a_table_is_read(tmp_path, step):
    (tmp_path / "long.csv").write_text("a,b\n" + "1.5,x\n" * 300_000)
    module, name = step.split(":")
    script = f"""if True:
        import os, signal, threading, {module} as module
        real = module.{name}
        def interrupted(*arguments):
            sender = threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT))
            sender.start()
            result = real(*arguments)
            sender.join()
            return result
        module.{name} = interrupted
        from dacl.__main__ import main
        main()
    """
    command = [sys.executable, "-c", script, "build", "long.csv"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr.strip()) == (130, b"")
    assert not (tmp_path / "long.dacl").exists()


def test_a_table_in_a_pipe_is_utf_8_in_any_locale(tmp_path):
    dacl.CaseLibrary({"town": ["Łódź"]}).save(tmp_path / "towns.dacl")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    printed = subprocess.check_output([*DACL, "export", tmp_path / "towns.dacl"], env=environment)
    assert printed.decode() == "town\nŁódź\n"
