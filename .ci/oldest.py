"""Prints pip constraints that hold each dependency in pyproject.toml at its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
for group in project["dependencies"], *project["optional-dependencies"].values():
    for requirement in group:
        if not requirement.startswith("pyrec["):
            bound = re.fullmatch(r"([\w.-]+)[>=]=([\d.]*\d)(\.\*)?", requirement)
            if not bound:
                raise SystemExit(f"pyproject.toml: {requirement!r} must be NAME>=VERSION or NAME==VERSION.*")
            print(f"{bound[1]}=={bound[2]}")
