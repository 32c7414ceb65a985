"""Tables and the chart."""

import statistics
from collections.abc import Iterable
from pathlib import Path

from cases import ACTIVATIONS, GROUPS
from contest import Row
from programs import Figure, readable

Results = dict[str, list[Row]]
INITIALS = {"torch": "T", "torch.compile": "C", "jax": "J", "onnxruntime": "O"}


def table(heading: list[str], lines: Iterable[list[str]]) -> str:
    return "".join(
        f"| {' | '.join(cells)} |\n" for cells in (heading, ["---"] * len(heading), *lines)
    )


def details(row: Row) -> str:
    """Each one's best median, and half the range of its rounds."""

    def cell(name: str, times: list[float]) -> str:
        spread = (max(times) - min(times)) / 2 / statistics.median(times)
        return f"{name} {readable(row.median(name))} ±{spread:.0%}"

    cells = ", ".join(cell(name, times) for name, times in row.times.items())
    return f"{row.ratio:5.2f}x  {row.label} {row.column}: {cells}, copy {readable(row.copy)}"


def group_table(rows: list[Row], shows_copy: bool) -> str:
    lines: dict[str, list[str]] = {}
    for row in rows:
        ratio = f"{row.ratio:.2f}" if row.ratio < 1 else f"{row.ratio:.1f}"
        cells = [readable(row.median("tl")), f"{ratio} {INITIALS[row.best_peer]}"]
        lines.setdefault(row.label, [row.label]).extend(cells)
    columns = list(dict.fromkeys(row.column for row in rows))
    heading = ["", *(cell for column in columns for cell in (column or "tl", "ratio"))]
    if shows_copy and len(columns) == 1:
        return table(
            [*heading, "a copy"], ([*lines[row.label], readable(row.copy)] for row in rows)
        )
    copies = [cell for row in rows[: len(columns)] for cell in (readable(row.copy), "")]
    return table(heading, [*lines.values(), *[["a copy", *copies]] * shows_copy])


def verdicts(results: Results) -> str:
    lines = []
    for name, rows in results.items():
        group, ratios = GROUPS[name], [row.ratio for row in rows]
        mean = statistics.geometric_mean(ratios)
        below = sum(ratio < group.least for ratio in ratios)
        targets = [f"mean {group.mean}"] * bool(group.mean) + [f"each {group.least}"] * bool(
            group.least
        )
        misses = ["the mean"] * (mean < group.mean) + [f"{below} of {len(rows)} rows"] * bool(below)
        verdict = f"missed: {' and '.join(misses)}" if misses else "met"
        lines.append(
            [group.title, f"{mean:.2f}", f"{min(ratios):.2f}", ", ".join(targets), verdict]
        )
    return table(["work", "geometric mean", "least", "target", ""], lines)


def beside_relu(rows: list[Row]) -> list[Figure]:
    times = {row.label.strip("`"): row.median("tl") for row in rows if row.column == "16M"}
    if not times.keys() >= ACTIVATIONS.keys():
        return []
    slowest = max(ACTIVATIONS.keys() - {"softplus"}, key=lambda name: times[name])
    return [
        Figure(
            work,
            f"{times[name] / times['relu']:.2f}×",
            "",
            f"{limit}×",
            times[name] <= limit * times["relu"],
        )
        for work, name, limit in (
            ("`softplus` at 16M, over `relu`", "softplus", 2),
            (f"the slowest other activation, `{slowest}`", slowest, 1.5),
        )
    ]


def figures_table(figures: list[Figure]) -> str:
    lines = (
        [f.work, f.ours, f.peer, f.target, ("met" if f.is_met else "missed") * bool(f.target)]
        for f in figures
    )
    return table(["work", "tl", "peer", "target", ""], lines)


def draw(results: Results, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure as Chart

    matplotlib.rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": "tl", "font.family": "sans-serif"}
    )
    chart = Chart(figsize=(8, 3.2), layout="constrained")
    axes = chart.subplots()
    for place, rows in enumerate(results.values()):
        ratios = [row.ratio for row in rows]
        heights = [place + (i % 5 - 2) * 0.08 * (len(rows) > 4) for i in range(len(rows))]
        axes.scatter(ratios, heights, s=12, color="#2b6cb0", alpha=0.55, linewidths=0)
        axes.scatter([statistics.geometric_mean(ratios)], [place], s=260, color="black", marker="|")
    axes.axvline(1, color="gray", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(results)), [GROUPS[name].title for name in results])
    axes.invert_yaxis()
    axes.set_xlabel("the fastest peer's time over tl's: a dot for each case, a bar for the mean")
    axes.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, metadata={"Date": None, "Creator": None})
