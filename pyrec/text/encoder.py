"""Text to vectors with a sentence-embedding model on onnxruntime."""

import warnings
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pyrec.base.cores import usable_cores
from pyrec.text.encoder_files import Files, Folder, as_model_dir, locate
from pyrec.text.reading import Reader
from pyrec.text.recipe import POOLINGS, check_poolable
from pyrec.text.stand_ins import mix_in_stand_ins

__all__ = ["Encoder"]

DIMENSION = 384  # of the default model alone
MAX_CHARACTERS = 100_000  # more than a model's tokens can use; bounds the tokenizer's time
RECIPE = 1  # part of the vector cache's keys: raise it whenever the same files would give other vectors
OWN_OUTPUT = "sentence_embedding"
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
            ranks = {output.name: len(output.shape) for output in self._session.get_outputs()}
            self._output, doubt = _choose_output(ranks, files)
            self.dimension = len(self._encode_one("", "a"))
        except Exception as error:  # onnxruntime's errors share no other base
            raise ValueError(
                f"{path} is damaged or is not a sentence-embedding model that pyrec runs: {error}"
            ) from None
        if doubt:
            warnings.warn(f"the encoder {files.name} {doubt}", stacklevel=1)
        return self

    def encode(self, texts: Iterable[str], *, query: bool = False) -> NDArray[np.float32]:
        """An (n, dimension) array of unit rows, using every core. `query` marks searches, which some models prefix.

        A text in a script that the model cannot read gets a warning, and a vector that is like no other.
        If most of the texts are such, that raises ValueError.
        """
        texts = checked_texts(texts)
        self._reader.check(texts, shares := self._reader.unread_shares(texts))
        vectors = self._encode_all(texts, query)
        if not query:  # a search is best served by the words that can be read
            mix_in_stand_ins(vectors, texts, shares)
        return vectors

    def _encode_additions(self, texts: list[str], threads: int | None = None) -> tuple[NDArray[np.float32], str | None]:
        """The vectors, and any warning. A few additions say nothing of a catalogue's language, so none is refused."""
        vectors, shares = self._encode_all(texts, threads=threads), self._reader.unread_shares(texts)
        mix_in_stand_ins(vectors, texts, shares)
        return vectors, self._reader.complaint(texts, shares)

    def _encode_all(self, texts: list[str], query: bool = False, threads: int | None = None) -> NDArray[np.float32]:
        encode = partial(self._encode_one, self._recipe.query_prefix if query else self._recipe.document_prefix)
        vectors = np.empty((len(texts), self.dimension), np.float32)
        with ThreadPoolExecutor(threads or usable_cores()) as pool:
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
        (given,) = self._session.run([self._output], {name: feed[name] for name in self._inputs})[0]
        given = given.astype(np.float32, copy=False)
        vector = given.ravel() if self._output == OWN_OUTPUT else self._pooled(prefix, given)
        return vector / np.linalg.norm(vector)

    def _pooled(self, prefix: str, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        if rows.ndim != 2:
            raise ValueError("it gives no vector for each token")
        if prefix and not self._recipe.pools_prefix:
            rows = rows[len(self._tokens(prefix)) - 1 :]  # all but the token that closes a text
        return POOLINGS[self._recipe.pooling](rows)

    def _tokens(self, text: str) -> list[int]:
        text = text.encode(errors="ignore").decode().strip()  # JSON can hold half a surrogate pair
        return self._tokenizer.encode(text.lower() if self._recipe.lower_case else text, encode_special_tokens=True).ids


def _choose_output(ranks: dict[str, int], files: Files) -> tuple[str, str | None]:
    """The output to use, from each one's count of axes, and what to say if the user may expect another."""
    tokens = next((name for name, rank in ranks.items() if rank == 3), None)
    if OWN_OUTPUT in ranks and files.own_output is not False:
        if tokens and files.own_output is None:
            return OWN_OUTPUT, (
                f"gives its {OWN_OUTPUT}, but the model does not record what made its vectors. "
                f"If they were pooled from {tokens}, encode them again"
            )
        return OWN_OUTPUT, None
    check_poolable(files.recipe)
    tokens = tokens or next(iter(ranks))  # a file need not declare its shapes
    pooled = f"gives vectors that are pooled from its {tokens} ({files.recipe.pooling})"
    if OWN_OUTPUT in ranks:
        return tokens, f"{pooled}, as the catalogue's were. Build the model again to use its {OWN_OUTPUT}"
    # BERT's pooler_output is for a classifier, and is never the text's embedding.
    if others := [name for name, rank in ranks.items() if rank in (2, 3) and name not in (tokens, "pooler_output")]:
        return tokens, f"{pooled}, and not its {' or '.join(others)}. To use an output as it is, name it {OWN_OUTPUT}"
    return tokens, None


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise ValueError("expected a list of texts, not one string; pass [text]")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"text {row} is {text!r:.80}, not a string")
    return texts
