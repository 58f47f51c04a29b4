"""Work that needs no quiet machine, kept in a folder under names that change with what it depends on."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from pyrec.base.files import replacing


def code_of(*modules: ModuleType) -> str:
    """A key that changes with these modules' files. A package stands for all of its own."""
    paths = [Path(str(module.__file__)) for module in modules]
    files = [
        file for path in paths for file in (sorted(path.parent.glob("*.py")) if path.stem == "__init__" else [path])
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class Cache:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def path(self, name: str, key: object) -> Path:
        return self.folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}-{name}"

    def record(self, name: str, key: object, compute: Callable[[], Any]) -> Any:
        path = self.path(f"{name}.json", key)
        if not path.exists():
            text = json.dumps(compute())
            with replacing(path) as temporary:
                temporary.write_text(text)
        return json.loads(path.read_text())

    def array(self, name: str, key: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        path = self.path(f"{name}.npy", key)
        if not path.exists():
            array = compute()
            with replacing(path) as temporary, temporary.open("wb") as file:
                np.save(file, array)
        return np.load(path)
