"""What the benchmarks' commands share: options, tables, the JSON file and the exit status."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.helpers.cache import Cache
from bench.helpers.measure import Record, WrongResult
from bench.helpers.workload import HISTORY_KINDS, Vectors, unit_vectors
from pyrec.sim import generate_catalogue

_STARTED = time.monotonic()


def count_from(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if (value := int(text)) < least:
            raise argparse.ArgumentTypeError(f"{value} is below {least:,}")
        return value

    return count


def add_common_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--history", choices=HISTORY_KINDS, default="near", help="a user's first three items (default: near)")
    add("--seed", type=count_from(0), default=0, metavar="N")
    add_output_options(parser)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--output", type=Path, default=Path("bench/results"), metavar="DIR", help="default: bench/results")
    add("--quick", action="store_true", help="tiny sizes: checks the answers, and its times mean nothing")


def add_cache_options(parser: argparse.ArgumentParser, kept: str) -> None:
    parser.add_argument("--cache", type=Path, metavar="DIR", help=f"keeps {kept} for the next run")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")


@contextmanager
def open_cache(arguments: argparse.Namespace) -> Iterator[Cache]:
    if arguments.prepare and not arguments.cache:
        raise ValueError("--prepare needs --cache")
    with tempfile.TemporaryDirectory() as scratch:
        yield Cache(arguments.cache or Path(scratch))


def catalogue(arguments: argparse.Namespace) -> Vectors:
    """The first `--items` of the given vectors, or generated ones."""
    n_items = arguments.items or (2000 if arguments.quick else None)
    if arguments.vectors:
        return unit_vectors(arguments.vectors)[:n_items]
    return generate_catalogue(n_items or 100_000, 64 if arguments.quick else 384, arguments.seed)


def source(arguments: argparse.Namespace) -> str:
    return arguments.vectors.name if arguments.vectors else "generated"


def fill_sizes(arguments: argparse.Namespace, **usual_and_quick: tuple[int, int]) -> None:
    for name, (usual, quick) in usual_and_quick.items():
        if getattr(arguments, name) is None:
            setattr(arguments, name, quick if arguments.quick else usual)


def progress(message: str) -> None:
    print(f"[{time.monotonic() - _STARTED:4.0f} s] {message}", file=sys.stderr, flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def mean_median_p99(times: Record) -> str:
    return " / ".join(number(times[name]) for name in ("mean", "median", "p99"))


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], *notes: str) -> str:
    """Markdown that also lines up in a terminal."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    body = ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines]
    return "\n".join([f"## {title}", "", *body, *(["", *notes] if notes else [])])


def machine_line(machine: Record) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    tunables = f", GLIBC_TUNABLES={machine['glibc_tunables']}" if machine["glibc_tunables"] else ""
    return (
        f"{machine['cpu']}, {machine['cores']} cores, SIMD level {machine['simd']}, huge pages: "
        f"{machine['huge_pages']}{tunables}, load at the start {machine['load_at_start']:.1f}\n{versions}"
    )


def publish(folder: Path, name: str, results: Record, sections: Iterable[str]) -> None:
    (folder / f"{name}.json").write_text(json.dumps(results, indent=1) + "\n")
    text = "\n\n".join([machine_line(results["machine"]), *sections]) + "\n"
    (folder / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
    print(f"Wrote {name}.* in {folder}.")


def run(parser: argparse.ArgumentParser, measure: Callable[[argparse.Namespace], None]) -> None:
    arguments = parser.parse_args()
    try:
        arguments.output.mkdir(parents=True, exist_ok=True)
        measure(arguments)
    except (ValueError, OSError, ImportError, WrongResult) as error:
        sys.exit(str(error))
