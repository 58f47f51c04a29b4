"""List the benchmarks, or run one: python -m bench [NAME [ARGUMENT...]]. With --quick alone, check them all."""

import ast
import runpy
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
# The arguments of each quick run, where there must be some. `languages` needs PyTorch, so it has no such run.
QUICK_RUNS = {"languages": [], "revision": [["."]], "scale": [["items"], ["users"]]}


def commands() -> dict[str, str]:
    """What each measures. None is imported, since each needs its own extras."""
    files = {path.stem: path for path in FOLDER.glob("[a-z]*.py")}
    files |= {path.parent.name: path for path in FOLDER.glob("*/__main__.py")}
    summaries = {name: ast.get_docstring(ast.parse(path.read_text("utf-8"))) or "" for name, path in files.items()}
    return {name: summaries[name].partition("\n")[0] for name in sorted(summaries)}


def main(arguments: list[str]) -> None:
    known = commands()
    if arguments == ["--quick"]:
        for name in known:
            for words in QUICK_RUNS.get(name, [[]]):
                if status := subprocess.call([sys.executable, "-m", f"bench.{name}", *words, "--quick"]):
                    sys.exit(f"bench {name} failed with status {status}")
    elif arguments in ([], ["-h"], ["--help"]):
        print(__doc__, "", *(f"{name:12} {summary}" for name, summary in known.items()), sep="\n")
    elif arguments[0] in known:
        sys.argv = arguments
        runpy.run_module(f"bench.{arguments[0]}", run_name="__main__", alter_sys=True)
    else:
        sys.exit(f"there is no benchmark {arguments[0]!r}; choose from {', '.join(known)}")


if __name__ == "__main__":
    main(sys.argv[1:])
