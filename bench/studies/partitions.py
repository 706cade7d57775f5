"""A library spread over two local Dask workers, beside one library in this process."""

from __future__ import annotations

from functools import partial

import dask.dataframe as dd
from distributed import Client, LocalCluster

import dacl
from bench.harness.arguments import parse, parser
from bench.harness.timing import best_of, duration, print_table
from bench.studies.editing import generated

OPTIONS = {"target": "label", "task": "classification"}


def main() -> None:
    command = parser(__doc__)
    command.add_argument("--cases", type=int, default=1_000_000)
    arguments = parse(command, cases=2_000)
    asked = 10_000 // arguments.shrink
    frame = generated(arguments.cases + asked)
    cases, queries = frame[asked:], frame[:asked]
    query = queries.iloc[0].to_dict()
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    status = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, scheduler_kwargs=status, **local) as cluster, Client(cluster):
        spread = dd.from_pandas(cases, npartitions=4).persist()
        columns = []
        for kind, table in ((dacl.CaseLibrary, cases), (dacl.dask.PartitionedLibrary, spread)):
            library = kind(table, **OPTIONS)
            work = {
                "Build": partial(kind, table, **OPTIONS),
                "retrieve": partial(library.retrieve, query),
                f"retrieve_many, {asked:,} rows": partial(library.retrieve_many, queries),
                f"predict_many, {asked:,} rows": partial(library.predict_many, queries),
            }
            columns.append([duration(best_of(each, 3)) for each in work.values()])
        small = dacl.CaseLibrary(queries, **OPTIONS)
        scoring = partial(small.predict_many, cases), dacl.dask.predict(small, spread).compute
        last = [f"{len(cases):,} predictions from {asked:,} cases"]
        last += [duration(best_of(each, 1)) for each in scoring]
    print_table(["", "One process", "Two workers"], [*zip(work, *columns, strict=True), last])


if __name__ == "__main__":
    main()
