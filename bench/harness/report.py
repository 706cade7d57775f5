"""The results of a run as Markdown."""

from collections import defaultdict
from statistics import geometric_mean

from bench.harness.targets import BY_COST, COST, SPEEDUP, TARGETS, TITLES
from bench.harness.timing import duration, figure, print_table

WORST_FIRST = {"wide", "floor", "unprunable", "bulk growth", "single growth"}


def with_ratios(cell):
    figures = dict(cell.get("figures", {}))
    if "peer_seconds" in cell:
        ratio = cell["peer_seconds"] / cell["seconds"]
        figures |= {SPEEDUP: ratio, COST: 1 / ratio}
    return cell | {"figures": figures}


def grouped(cells):
    groups = defaultdict(list)
    for cell in cells:
        groups[cell["group"]].append(cell)
    return groups


def print_targets(cells):
    rows, groups = [], grouped(cells)
    for target in TARGETS:
        if target.group not in groups:
            continue
        kind = "geometric mean" if target.mean else "worst"
        bound = f"≥ {target.least:,}" if target.most is None else f"≤ {target.most:,}"
        row = [target.work, f"{target.figure}, {kind}", bound]
        if (verdict := target.judge(cells)) is None:
            rows.append([*row, "", "not measured", "no peer ran"])
            continue
        value, where, holds = verdict
        notes = [note for cell in groups[target.group] for note in cell.get("notes", ())]
        caveat = ", with a peer missing" if any("is missing" in note for note in notes) else ""
        rows.append([*row, float(value), ("yes" if holds else "**no**") + caveat, where])
    if rows:
        print("## Targets\n")
        print_table(["Work", "Figure", "Target", "Measured", "Holds", "Set by"], rows)


def columns(cell):
    row = {"Cell": cell["name"]}
    for prefix, title in (("", "dacl"), ("peer_", "Other")):
        if f"{prefix}seconds" in cell:
            row[title] = duration(cell[f"{prefix}seconds"])
        if spread := cell.get(f"{prefix}spread"):
            row[f"{title} p50 / p99"] = " / ".join(map(duration, spread))
    hidden = SPEEDUP if cell["group"] in BY_COST else COST
    row |= {name: figure(value) for name, value in cell["figures"].items() if name != hidden}
    return row | ({"Against": cell["peer"]} if "peer" in cell else {})


def print_group(group, cells):
    if group in WORST_FIRST:
        cells = sorted(cells, key=lambda cell: cell["figures"].get(SPEEDUP, float("inf")))
    rows = [columns(cell) for cell in cells]
    header = list(dict.fromkeys(name for row in sorted(rows, key=len)[::-1] for name in row))
    print(f"## {TITLES[group]}\n")
    print_table(header, [[row.get(name, "") for name in header] for row in rows])


def print_variants(cells, variants):
    """Each instruction set against the peers' times in the main run."""
    rows = []
    for group, members in grouped(cells).items():
        row = [TITLES[group]]
        for times in variants.values():
            known = [cell for cell in members if "peer" in cell and cell["name"] in times]
            ratios = [cell["peer_seconds"] / times[cell["name"]] for cell in known]
            if ratios:
                row.append(f"{figure(geometric_mean(ratios))} ({figure(min(ratios))})")
        if len(row) == 1 + len(variants) and group not in BY_COST | {"ties"}:
            rows.append(row)
    print("## Instruction sets: speed-up in the geometric mean (and at worst)\n")
    print_table(["Work", *variants], rows)


def print_report(results):
    cells = [with_ratios(cell) for cell in results["cells"]]
    print(f"# Benchmarks\n\n{results['conditions']}\n")
    print_targets(cells)
    for group, members in grouped(cells).items():
        print_group(group, members)
    if results["variants"]:
        print_variants(cells, results["variants"])
    notes = defaultdict(list)
    for cell in cells:
        for note in cell.get("notes", ()):
            notes[note].append(cell["name"])
    if notes:
        print("## Peers left out\n")
        print_table(["Why", "Cells", "First"], [[n, len(at), at[0]] for n, at in notes.items()])
