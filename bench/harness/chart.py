"""The README's chart: the time of one query on each table, beside the fastest peer's."""

from matplotlib.figure import Figure

from bench.harness.timing import duration

OURS, THEIRS = "#0b6bcb", "#8a8f98"
PANELS = (
    ("given", "-given-k10-single", "Numeric tables, k = 10"),
    ("mixed", "-k5-single", "Mixed tables, k = 5 (dacl from a raw dict, peers from encoded rows)"),
)


def draw_panel(axes, title, rows):
    rows = sorted(rows, key=lambda row: row[1]["peer_seconds"])
    for y, (_, cell) in enumerate(rows):
        ours, theirs = cell["seconds"], cell["peer_seconds"]
        axes.plot([ours, theirs], [y, y], color="#d5d8dd", linewidth=2, zorder=1)
        peer = cell["peer"].split(" (")[0]
        for seconds, colour, name in ((ours, OURS, "dacl"), (theirs, THEIRS, "fastest peer")):
            axes.scatter(seconds, y, color=colour, s=45, label=name if y == 0 else None)
        left = {"xytext": (-7, 0), "ha": "right", "color": OURS}
        right = {"xytext": (7, 0), "ha": "left", "color": "#555b64"}
        text = {"textcoords": "offset points", "va": "center", "fontsize": 8}
        axes.annotate(duration(ours), (min(ours, theirs), y), **left, **text)
        axes.annotate(f"{duration(theirs)}, {peer}", (max(ours, theirs), y), **right, **text)
        place = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
        axes.text(1.07, y, f"{theirs / ours:.1f}×", color=OURS, weight="bold", fontsize=9, **place)
    axes.set_yticks(range(len(rows)), [name.replace("_", " ") for name, _ in rows], fontsize=9)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_title(title, loc="left", fontsize=10, weight="bold")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(which="both", left=False)


def draw(cells, path):
    panels = {}
    for group, ending, title in PANELS:
        chosen = [c for c in cells if c["group"] == group and "peer" in c and ending in c["name"]]
        if chosen:
            panels[title] = [(c["name"].split()[-1].removesuffix(ending), c) for c in chosen]
    if not panels:
        raise SystemExit("the chart needs the numeric or the mixed suite, with peers")
    heights = [len(rows) for rows in panels.values()]
    figure = Figure(figsize=(8.5, 1.4 + 0.25 * sum(heights)), layout="constrained")
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (title, rows) in zip(grid, panels.items(), strict=True):
        draw_panel(axes, title, rows)
    times = [
        c[key] for rows in panels.values() for _, c in rows for key in ("seconds", "peer_seconds")
    ]
    grid[-1].set(xscale="log", xlim=(min(times) / 3, max(times) * 12))
    grid[-1].xaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    grid[-1].set_xlabel("Time of one exact query from Python, one thread (log scale)")
    grid[0].legend(loc="upper right", frameon=False, fontsize=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
