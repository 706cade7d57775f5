"""Time of `CaseClassifier.predict` beside `KNeighborsClassifier` in the pipeline that it needs."""

from __future__ import annotations

from functools import partial

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from bench.harness.arguments import parse, parser
from bench.harness.datasets import generated, load_each
from bench.harness.timing import best_of, duration, print_table
from dacl.sklearn import CaseClassifier

NAMES = ["pima", "car", "waveform", "letter", "adult", "electricity", "shuttle"]
BATCH = 2000


def pipeline(frame: pd.DataFrame, algorithm: str) -> Pipeline:
    """The least that makes the frame usable: scaling, and one-hot encoding if it has text."""
    text = frame.select_dtypes(exclude="number").columns.tolist()
    prepare = StandardScaler()
    if text:
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        prepare = make_column_transformer((encoder, text), remainder=prepare)
    return make_pipeline(prepare, KNeighborsClassifier(algorithm=algorithm))


def compare(X: pd.DataFrame, y: pd.Series, as_array: bool, calls: int) -> list[object]:
    peers = [pipeline(X, algorithm) for algorithm in ("brute", "kd_tree")]
    train, test, labels, truth = train_test_split(
        X.to_numpy() if as_array else X, y, test_size=min(BATCH, len(X) // 4), random_state=0
    )
    ours = CaseClassifier().fit(train, labels)
    for peer in peers:
        peer.fit(train, labels)
    row: list[object] = [f"{ours.score(test, truth):.3f}", f"{peers[0].score(test, truth):.3f}"]
    peer_times = []
    for rows, number in ((test, 1), (test[:1], calls)):
        own, *others = (best_of(partial(m.predict, rows), 3, number) for m in (ours, *peers))
        peer_times.append(min(others))
        row += [duration(own / len(rows)), f"{min(others) / own:.1f}x"]
    untuned = CaseClassifier(tune=False).fit(train, labels)
    return [*row, f"{peer_times[0] / best_of(partial(untuned.predict, test), 3):.1f}x"]


def main() -> None:
    rows, arguments = [], parse(parser(__doc__, data=True))
    calls = 50 // arguments.shrink
    frames = load_each(NAMES, arguments) or {
        "generated": generated("classification", 3000 // arguments.shrink)
    }
    with threadpool_limits(1):
        for name, frame in frames.items():
            X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
            rows.append([name, *compare(X, y, as_array=False, calls=calls)])
            if X.select_dtypes(exclude="number").empty:
                rows.append([f"{name}, array", *compare(X, y, as_array=True, calls=calls)])
    header = ["Table", "Accuracy", "Peer's", "Batch, per row", "Faster by", "One row", "Faster by"]
    print_table([*header, "Batch with `tune=False`"], rows)


if __name__ == "__main__":
    main()
