"""The results of a run as Markdown."""

from collections import defaultdict
from statistics import geometric_mean

from bench.harness.groups import BY_COST, COST, FIGURES, SPEEDUP, SPLIT, TITLES
from bench.harness.timing import duration, figure, print_table

MANY_ROWS = 5_000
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


def parts(group, cells):
    """All of a group's cells under its title, and then each part that is summed up by itself."""
    yield TITLES[group], cells
    if group not in SPLIT:
        return
    large = [cell for cell in cells if cell.get("rows", 0) >= MANY_ROWS]
    small = [cell for cell in cells if 0 < cell.get("rows", 0) < MANY_ROWS]
    sizes = {"": cells, f"{MANY_ROWS:,} rows or more": large, f"under {MANY_ROWS:,} rows": small}
    for size, members in sizes.items():
        if size and len(members) == len(cells):
            continue
        for mode in ("", "single", "batch"):
            chosen = [cell for cell in members if mode in ("", cell.get("mode"))]
            if 0 < len(chosen) < len(members if mode else cells):
                yield ", ".join(filter(None, (TITLES[group], size, mode))), chosen


def print_summary(cells):
    rows = []
    for group, members in grouped(cells).items():
        name = FIGURES.get(group, SPEEDUP)
        measured = [cell for cell in members if name in cell["figures"]]
        for title, chosen in parts(group, measured) if measured else ():
            values = {cell["name"]: float(cell["figures"][name]) for cell in chosen}
            worst = (min if name == SPEEDUP else max)(values, key=values.get)
            losses = sum(value < 1 for value in values.values()) if name == SPEEDUP else ""
            mean = geometric_mean(values.values())
            rows.append([title, name, len(values), mean, values[worst], losses, worst])
    if not rows:
        return
    print("## Summary\n")
    print("A cell loses if its fastest peer is faster than dacl.\n")
    if any("is missing" in note for cell in cells for note in cell.get("notes", ())):
        print("**Some peers are not installed, which may flatter dacl.**\n")
    print_table(["Work", "Figure", "Cells", "Geometric mean", "Worst", "Lose", "Worst cell"], rows)


def columns(cell):
    row = {"Cell": cell["name"]}
    if "rows" in cell:
        row["Table"] = f"{cell['rows']:,} x {cell['columns']}"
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
    print_summary(cells)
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
