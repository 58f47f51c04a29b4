"""Text to vectors with all-MiniLM-L6-v2 on onnxruntime."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from pyrec.text.encoder_files import locate

__all__ = ["Encoder"]

DIMENSION = 384
MAX_TOKENS = 256
MAX_CHARACTERS = 100_000  # far more than MAX_TOKENS can use; bounds the tokenizer's time
RECIPE = 1  # part of the vector cache's keys: raise it whenever the same files would give other vectors
_QUEUE_LENGTH = 1024


class Encoder:
    """The mean of a text's token vectors, scaled to unit length.

    The model comes from `model_dir`, else from the folder in PYREC_ENCODER_DIR, else from the Hugging Face
    Hub, once. Threads may share an encoder.

    >>> Encoder().encode(["Rates rise again", ""]).shape
    (2, 384)
    """

    def __init__(self, model_dir: str | os.PathLike[str] | None = None) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        model_path, tokenizer_path = locate(model_dir)
        try:
            tokenizer = Tokenizer.from_file(tokenizer_path)
            tokenizer.padding, tokenizer.truncation = None, Truncation(MAX_TOKENS)  # the file says 128 for both
            self._tokenizer = tokenizer.compile()
        except ValueError as error:
            raise ValueError(f"{tokenizer_path} is damaged or is not a tokenizer: {error}") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a text to each core beats all cores on one text
        try:
            self._session = onnxruntime.InferenceSession(str(model_path), options, providers=["CPUExecutionProvider"])
            self._encode_one("")
        except Exception as error:  # onnxruntime's errors share no other base
            raise ValueError(f"{model_path} is damaged or is not all-MiniLM-L6-v2: {error}") from None

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """An (n, 384) array of unit rows, using every core. Only a text's first 256 tokens count."""
        texts = checked_texts(texts)
        vectors = np.empty((len(texts), DIMENSION), np.float32)
        with ThreadPoolExecutor(usable_cores()) as pool:
            for start in range(0, len(texts), _QUEUE_LENGTH):
                for row, vector in enumerate(pool.map(self._encode_one, texts[start : start + _QUEUE_LENGTH]), start):
                    vectors[row] = vector
        return vectors

    def _encode_one(self, text: str) -> NDArray[np.float32]:
        # The int8 model scales activations by their range over the whole batch, so batch mates would move
        # a vector as much as quantisation itself does. A text on its own also needs no padding.
        text = text[:MAX_CHARACTERS].encode(errors="ignore").decode()  # JSON can hold half a surrogate pair
        tokens = np.array([self._tokenizer.encode(text, encode_special_tokens=True).ids], np.int64)
        feed = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        total = self._session.run(None, feed)[0].reshape(tokens.size, DIMENSION).sum(axis=0)
        return total / np.linalg.norm(total)


def checked_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise ValueError("expected a list of texts, not one string; pass [text]")
    texts = list(texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"text {row} is {text!r:.80}, not a string")
    return texts


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
