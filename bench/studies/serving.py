"""Requests a second and their latency on loopback, against an empty route of the same stack.

Each server has two workers. The client is one process, which keeps 16 connections busy and then
one. `--picture FILE` draws the page for the manual instead, which needs Chromium and its driver.
"""

import json
import os
import selectors
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from fastapi import FastAPI

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.settings import ROOT
from bench.harness.timing import duration, percentiles, print_table

LOOPBACK, WORKERS, CONNECTIONS = "127.0.0.1", 2, 16
MOST_SECONDS = 20  # No load and no wait lasts longer.

empty = FastAPI()


@empty.post("/empty")
async def nothing():
    return {}


def cars(random, count):
    kind = random.choice(4, count, p=[0.4, 0.25, 0.2, 0.15])
    age = random.gamma(np.array([4, 7, 5, 1.5])[kind], 1.5).clip(0, 20)
    usual_fuel = np.array(["petrol", "diesel", "diesel", "electric"])[kind]
    miles = (age * random.uniform(5, 13, count)).astype(int) * 1_000
    power = random.normal(np.array([75, 120, 165, 230])[kind], 15).astype(int)
    price = (9_000 + 110 * power) * 0.93**age - miles / 60 + random.normal(2_000, 500, count)
    return {
        "body": np.array(["city", "van", "estate", "crossover"])[kind].tolist(),
        "fuel": np.where(random.random(count) < 0.8, usual_fuel, "hybrid").tolist(),
        "year": (2024 - age).astype(int),
        "miles": miles,
        "power": power,
        "price": price.round(-1).astype(int),
    }


@contextmanager
def running(*arguments, workers=WORKERS):
    """Start a server on a free port, and give the port and the process once all workers are up."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *arguments, f"--port={port}", f"--workers={workers}"]
    environment = {name: value for name, value in os.environ.items() if name != "DACL_TOKEN"}
    with subprocess.Popen(command, cwd=ROOT, env=environment, stderr=subprocess.PIPE) as server:
        try:
            log = b""
            while log.count(b"startup complete") < workers or b"running on" not in log:
                if not (line := server.stderr.readline()):
                    raise RuntimeError(f"the server did not start:\n{log.decode()}")
                log += line
            time.sleep(0.2)  # A worker logs that just before it listens.
            yield port, psutil.Process(server.pid)
        finally:
            server.terminate()
            server.communicate(timeout=MOST_SECONDS)


def cpu_time(server):
    return sum(sum(each.cpu_times()[:2]) for each in server.children())


def connect(port, server, count):
    """Connections that the workers share evenly, where the system would leave that to chance."""
    workers, spare, deadline = {}, [], time.monotonic() + MOST_SECONDS
    while sum(map(len, workers.values())) < count and time.monotonic() < deadline:
        line = socket.create_connection((LOOPBACK, port), MOST_SECONDS)
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        time.sleep(0.005)
        owners = [
            worker.pid
            for worker in server.children()
            if any(each.raddr == line.getsockname() for each in worker.net_connections("tcp4"))
        ]
        own = workers.setdefault(owners[0], []) if owners else None
        (own if own is not None and len(own) < -(-count // WORKERS) else spare).append(line)
        while spare:
            spare.pop().close()
    return [line for own in workers.values() for line in own]


def load(lines, requests, count):
    """Send so many requests, each when a connection is free, and give the latency of each."""
    latencies, sent, deadline = [], 0, time.perf_counter() + MOST_SECONDS
    with selectors.DefaultSelector() as selector:
        for line in lines:
            selector.register(line, selectors.EVENT_READ, [time.perf_counter(), b""])
            line.sendall(requests[sent % len(requests)])
            sent += 1
        while len(latencies) < sent:
            if not (ready := selector.select(MOST_SECONDS)):
                raise TimeoutError("the server does not answer")
            for key, _ in ready:
                if not (chunk := key.fileobj.recv(1 << 16)):
                    raise ConnectionError("the server hung up")
                key.data[1] += chunk
                if not is_whole(key.data[1]):
                    continue
                now = time.perf_counter()
                latencies.append(now - key.data[0])
                key.data[:] = now, b""
                if sent < count and now < deadline:
                    key.fileobj.sendall(requests[sent % len(requests)])
                    sent += 1
    return latencies


def is_whole(response):
    head, blank, body = response.partition(b"\r\n\r\n")
    if not blank or len(body) < int(head.partition(b"content-length: ")[2].split()[0]):
        return False
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(response.decode())
    return True


def request(path, body):
    content = json.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nContent-Type: application/json"
    return f"{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


def one_round(port, server, requests, count):
    """Requests a second, CPU time for each, and p50 and p99 when busy and when alone."""
    with ExitStack() as stack:
        lines = [stack.enter_context(line) for line in connect(port, server, CONNECTIONS)]
        load(lines, requests, count // 20)
        start, used = time.perf_counter(), cpu_time(server)
        busy = load(lines, requests, count)
        rate = len(busy) / (time.perf_counter() - start)
        cost = (cpu_time(server) - used) / len(busy)
        alone = load(lines[:1], requests, count // 10)
    return rate, cost, *percentiles(busy), *percentiles(alone)


def measure(path, arguments):
    random = np.random.default_rng(0)
    library = dacl.CaseLibrary(cars(random, 100_000 // arguments.shrink), target="price")
    library.save(path)
    unseen = dacl.CaseLibrary(cars(random, 1_000)).items()
    bodies = [{"query": {name: case[name] for name in library.attributes}} for _, case in unseen]
    plain = ["uvicorn", "bench.studies.serving:empty", "--no-access-log", "--no-proxy-headers"]
    with running(*plain) as bare, running("dacl", "serve", path) as ours:
        servers = {"/empty": bare, "/retrieve": ours, "/reuse": ours}
        rounds = {route: [] for route in servers}
        for _ in range(arguments.rounds):
            for route, server in servers.items():
                requests = [request(route, body) for body in bodies]
                rounds[route].append(one_round(*server, requests, 30_000 // arguments.shrink))
    figures = {route: list(map(median, zip(*rounds[route], strict=True))) for route in rounds}
    print(f"{len(library):,} cases, k=5. Each figure is the median of {arguments.rounds} rounds.\n")
    header = ["Route", "Requests a second", "Of the empty one", "CPU time", "p50", "p99"]
    print_table(
        [*header, "p50, alone", "p99, alone"],
        (
            [f"`{route}`", rate, f"{rate / figures['/empty'][0]:.0%}", *map(duration, times)]
            for route, (rate, *times) in figures.items()
        ),
    )


def photograph(path, picture):
    from PIL import Image
    from selenium import webdriver
    from selenium.webdriver.support.wait import WebDriverWait

    library = dacl.CaseLibrary(cars(np.random.default_rng(3), 120), target="price")
    library.set_weights({"year": 2, "power": 1.5, "fuel": 0.5})
    library.tune()
    library.save(path)
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "hide-scrollbars", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with (
        running("dacl", "serve", path, workers=1) as (port, _),
        webdriver.Chrome(options, service) as browser,
    ):
        browser.set_window_size(1300, 1000)
        browser.get(f"http://{LOOPBACK}:{port}/")
        WebDriverWait(browser, MOST_SECONDS).until(lambda b: b.find_element("class name", "reason"))
        browser.find_element("tag name", "body").screenshot(str(picture))
    colours = Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    colours.save(picture, optimize=True)


def main():
    command = parser(__doc__)
    command.add_argument("--rounds", type=int, default=5, choices=range(1, 21), metavar="N")
    command.add_argument("--picture", type=Path, metavar="FILE")
    arguments = parse(command, rounds=1)
    with TemporaryDirectory() as scratch:
        path = str(Path(scratch, "cars.dacl"))
        if arguments.picture:
            photograph(path, arguments.picture)
        else:
            measure(path, arguments)


if __name__ == "__main__":
    main()
