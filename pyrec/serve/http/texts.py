"""The vectors of the items and queries in requests, which may come as text."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from pyrec.base.cores import usable_cores
from pyrec.serve.cluster.router import Router
from pyrec.serve.errors import Refusal, Unavailable, as_refusal
from pyrec.serve.http import requests
from pyrec.text import encoder
from pyrec.text.record import files_for


def check_source(body: requests.NewItem | requests.Search, dimension: int, place: str) -> None:
    if not dimension:
        if body.vector is not None or body.text is not None:
            raise Refusal(f"{place}: the model was made from ids alone, so its items take no vector or text")
    elif (body.vector is None) == (body.text is None):
        raise Refusal(f"{place}: give either a vector or a text")
    elif body.text is not None and not body.text.strip():
        raise Refusal(f"{place}: the text is empty")
    elif body.vector is not None and (size := len(body.vector)) != dimension:
        raise Refusal(f"{place}: the vector has {size} dimensions, but the catalogue has {dimension}")


class Texts:
    """The encoder is loaded at the first text. A query has a thread of its own, so it waits for no batch of items."""

    def __init__(self, router: Router, encoder_dir: Path | None) -> None:
        self._router, self._encoder_dir, self._loading = router, encoder_dir, Lock()
        self._encoder: encoder.Encoder | None = None
        self._for_items, self._for_queries = (ThreadPoolExecutor(1, "pyrec-encoder") for _ in range(2))

    async def items(self, texts: list[str]) -> tuple[NDArray[np.float32], str | None]:
        """The vectors, and a warning if the encoder cannot read some of the texts."""
        return await asyncio.get_running_loop().run_in_executor(self._for_items, self._encode_items, texts)

    async def query(self, text: str) -> list[float]:
        return await asyncio.get_running_loop().run_in_executor(self._for_queries, self._encode_query, text)

    def _encode_items(self, texts: list[str]) -> tuple[NDArray[np.float32], str | None]:
        return as_refusal(self._loaded()._encode_additions, texts, max(usable_cores() // 2, 1))  # the rest serve slates

    def _encode_query(self, text: str) -> list[float]:
        return as_refusal(self._loaded().encode, [text], query=True)[0].tolist()

    def _loaded(self) -> encoder.Encoder:
        with self._loading:
            try:
                self._encoder = self._encoder or encoder.Encoder._of(
                    files_for(self._router.facts.encoder, self._encoder_dir)
                )
            except (ValueError, OSError, RuntimeError) as error:
                raise Unavailable(f"cannot load the text encoder: {error}") from None
        if (size := self._encoder.dimension) != self._router.facts.dimension:
            raise Refusal(f"the text gives {size} dimensions, but the catalogue has {self._router.facts.dimension}")
        return self._encoder
