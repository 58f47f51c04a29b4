"""Text to vectors with a sentence-embedding model on onnxruntime."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.cores import usable_cores
from pyrec.text.encoder_files import Files, Folder, as_model_dir, locate
from pyrec.text.reading import Reader
from pyrec.text.recipe import POOLINGS

__all__ = ["Encoder"]

DIMENSION = 384  # of the default model alone
MAX_CHARACTERS = 100_000  # more than a model's tokens can use; bounds the tokenizer's time
RECIPE = 1  # part of the vector cache's keys: raise it whenever the same files would give other vectors
_QUEUE_LENGTH = 1024


class Encoder:
    """Turns texts into unit vectors, with the pooling, prefixes and length that the model's own files give.

    `model` is a name on the Hugging Face Hub or a folder. Without it, the model comes from `model_dir`, else from the
    folder in PYREC_ENCODER_DIR, else it is all-MiniLM-L6-v2, for English. Threads may share an encoder.

    >>> Encoder().encode(["Rates rise again", ""]).shape
    (2, 384)
    """

    dimension: int

    def __init__(self, model_dir: Folder = None, *, model: Folder = None) -> None:
        self._load(locate(as_model_dir(model, model_dir)))

    @classmethod
    def _of(cls, files: Files) -> Self:
        return cls.__new__(cls)._load(files)

    def _load(self, files: Files) -> Self:
        from pyrec.text.runtime import onnxruntime

        path, self._recipe, self._reader = files.model, files.recipe, Reader(files)
        self._tokenizer = self._reader.tokenizer
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a text to each core beats all cores on one text
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._output = [output.name for output in self._session.get_outputs() if len(output.shape) == 3][:1]
            self.dimension = len(self._encode_one("", "a"))
        except Exception as error:  # onnxruntime's errors share no other base
            raise ValueError(f"{path} is damaged or is not a sentence-embedding model: {error}") from None
        return self

    def encode(self, texts: Iterable[str], *, query: bool = False) -> NDArray[np.float32]:
        """An (n, dimension) array of unit rows, using every core. `query` marks searches, which some models prefix.

        Texts in a script that the model cannot read raise ValueError, or a warning if they are few among many.
        """
        texts = checked_texts(texts)
        self._reader.check(texts)
        return self._encode_all(texts, query)

    def _encode_all(self, texts: list[str], query: bool = False) -> NDArray[np.float32]:
        encode = partial(self._encode_one, self._recipe.query_prefix if query else self._recipe.document_prefix)
        vectors = np.empty((len(texts), self.dimension), np.float32)
        with ThreadPoolExecutor(usable_cores()) as pool:
            for start in range(0, len(texts), _QUEUE_LENGTH):
                for row, vector in enumerate(pool.map(encode, texts[start : start + _QUEUE_LENGTH]), start):
                    vectors[row] = vector
        return vectors

    def _encode_one(self, prefix: str, text: str) -> NDArray[np.float32]:
        # An int8 model scales activations by their range over the whole batch, so batch mates would move
        # a vector as much as quantisation itself does. A text on its own also needs no padding.
        tokens = np.array([self._tokens(prefix + text[:MAX_CHARACTERS])], np.int64)
        feed = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.arange(tokens.size, dtype=np.int64)[None],
        }
        (rows,) = self._session.run(self._output, {name: feed[name] for name in self._inputs})[0]
        if rows.ndim != 2:
            raise ValueError("it gives no vector for each token")
        if prefix and not self._recipe.pools_prefix:
            rows = rows[len(self._tokens(prefix)) - 1 :]  # all but the token that closes a text
        pooled = POOLINGS[self._recipe.pooling](rows.astype(np.float32, copy=False))
        return pooled / np.linalg.norm(pooled)

    def _tokens(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode().strip()  # JSON can hold half a surrogate pair
        return self._tokenizer.encode(text.lower() if self._recipe.lower_case else text, encode_special_tokens=True).ids


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise ValueError("expected a list of texts, not one string; pass [text]")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"text {row} is {text!r:.80}, not a string")
    return texts
