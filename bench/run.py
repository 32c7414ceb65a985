"""Time tl beside PyTorch, JAX and ONNX Runtime. docs/performance.md has the method."""

import argparse
import os
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import programs
import report
from cases import GROUPS
from contest import Contest
from from_python import from_python
from model import minilm
from peers import PEERS

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = {
    "calls": programs.calls,
    "training": programs.training,
    "starting": programs.starting,
    "growth": programs.growth,
    "model": minilm,
}
# ONNX Runtime has no such setting.
AVX2 = {
    "TL_CPU": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    parts = [*GROUPS, *PROGRAMS, "python"]
    parser.add_argument(
        "--parts", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts)
    )
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="for a case's label and column"
    )
    parser.add_argument(
        "--peers", nargs="+", choices=PEERS, default=[*PEERS], metavar="PEER", help=", ".join(PEERS)
    )
    parser.add_argument(
        "--avx2", action="store_true", help="limit all to AVX2, and leave out ONNX Runtime's cases"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.1, help="of each turn")
    parser.add_argument(
        "--write", action="store_true", help="put the tables and the chart in docs/"
    )
    args = parser.parse_args()
    if args.write and (args.only or 0 < len(GROUPS.keys() & args.parts) < len(GROUPS)):
        parser.error("--write needs all of the ops' cases, or none")
    return args


def write_section(name: str, text: str) -> None:
    page = ROOT / "docs/performance.md"
    start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->\n"
    before, rest = page.read_text().split(start)
    page.write_text(before + start + text + end + rest.split(end)[1])


def main() -> None:
    args = parse_arguments()
    if args.avx2:
        os.environ.update(AVX2)
        args.peers = [peer for peer in args.peers if peer != "onnxruntime"]
    threads = len(os.sched_getaffinity(0))  # since JAX cannot be told another number
    print(
        f"{threads} threads;",
        ", ".join(f"{name} {version(name)}" for name in ("torch", "jax", "onnxruntime")),
    )

    results: report.Results = {}
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(ROOT / "build", Path(folder), threads, args.rounds, args.seconds)
        for name, group in GROUPS.items():
            peers = [peer for peer in group.peers if peer in args.peers]
            for case in group.cases if name in args.parts and peers else []:
                if re.search(args.only, f"{case.label} {case.column}"):
                    row = contest.run(case, peers)
                    results.setdefault(name, []).append(row)
                    print(f"{name:<14} {report.details(row)}", flush=True)
        figures = report.beside_relu(results.get("forward", []))
        figures += [
            figure for name in PROGRAMS if name in args.parts for figure in PROGRAMS[name](contest)
        ]
        python_figures = [*from_python(contest)] if "python" in args.parts else []

    sections = {"avx2" if args.avx2 else "targets": report.verdicts(results)} if results else {}
    if figures and not args.avx2:
        sections["programs"] = report.figures_table(figures)
    if python_figures and not args.avx2:
        sections["python"] = report.figures_table(python_figures)
    print(f"\n{report.verdicts(results)}\n{report.figures_table(figures + python_figures)}")
    if not args.write:
        return
    if results and not args.avx2:
        report.draw(results, ROOT / "docs/performance.svg")
        sections |= {
            name: report.group_table(rows, name != "products") for name, rows in results.items()
        }
    for name, text in sections.items():
        write_section(name, text)


if __name__ == "__main__":
    main()
