"""Time the encoder against plain float32 batches of the same model, and compare their vectors.

python -m bench.encoder [ARTICLES] [--quick]
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
from tokenizers import Padding, Tokenizer, Truncation

from bench.helpers.machine import processor
from pyrec.base.cores import usable_cores
from pyrec.base.vectors import unit_rows
from pyrec.tables import read_texts
from pyrec.text.encoder import Encoder
from pyrec.text.encoder_files import FLOAT_MODEL, MODEL, TOKENIZER, fetch
from pyrec.text.recipe import MAX_TOKENS
from pyrec.text.runtime import onnxruntime

BATCH_SIZE = 32
TARGET_COSINE = 0.99
BASELINE, PYREC = f"float32, batches of {BATCH_SIZE}", "pyrec"


class PlainBatches:
    """The usual recipe: pad each batch to its longest text and give onnxruntime every core."""

    def __init__(self, model: str, *, by_length: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        self.session = onnxruntime.InferenceSession(str(fetch(model)), options, providers=["CPUExecutionProvider"])
        self.tokenizer = Tokenizer.from_file(fetch(TOKENIZER)).compile()
        self.by_length = by_length

    def encode(self, texts: list[str]) -> np.ndarray:
        order = np.argsort(self.token_counts(texts)) if self.by_length else np.arange(len(texts))
        batches = [order[start : start + BATCH_SIZE] for start in range(0, len(texts), BATCH_SIZE)]
        vectors = np.vstack([self.encode_batch([texts[row] for row in rows]) for rows in batches])
        return vectors[np.argsort(order)]

    def token_counts(self, texts: list[str]) -> list[int]:
        return list(map(len, self.tokenizer.encode_batch(texts, padding=None, truncation=Truncation(MAX_TOKENS))))

    def encode_batch(self, texts: list[str]) -> np.ndarray:
        encodings = self.tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(MAX_TOKENS))
        tokens = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        feed = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        totals = np.einsum("btd,bt->bd", self.session.run(None, feed)[0], mask.astype(np.float32))
        return unit_rows(totals)


def generated_texts(count: int, rng: np.random.Generator) -> list[str]:
    """News-like sentences, one to five of them a text."""
    parts = [
        ["The central bank", "A team of researchers", "The city council", "The champions", "An airline", "A union"],
        ["announced", "rejected", "is reviewing", "has delayed", "welcomed", "will vote on"],
        ["a plan to cut costs", "a new stadium", "rules on data privacy", "a merger", "a study of the oceans"],
        ["on Monday.", "after weeks of talks.", "despite strong opposition.", "as prices keep rising."],
    ]
    return [" ".join(rng.choice(part) for _ in range(rng.integers(1, 6)) for part in parts) for _ in range(count)]


def compare(texts: list[str], rounds: int) -> None:
    baseline = PlainBatches(FLOAT_MODEL)
    methods: dict[str, Callable[[list[str]], np.ndarray]] = {
        BASELINE: baseline.encode,
        "float32, sorted by length": PlainBatches(FLOAT_MODEL, by_length=True).encode,
        f"int8, batches of {BATCH_SIZE}": PlainBatches(MODEL).encode,
        PYREC: Encoder().encode,
    }
    vectors, rates = {}, dict.fromkeys(methods, 0.0)
    for _ in range(rounds):  # taking turns spreads a busy spell of the machine over every method
        for name, encode in methods.items():
            encode(texts[:4])
            start = time.perf_counter()
            vectors[name] = encode(texts)
            rates[name] = max(rates[name], len(texts) / (time.perf_counter() - start))

    print(f"{len(texts)} texts of {np.mean(baseline.token_counts(texts)):.0f} tokens on average, best of {rounds}")
    print(f"{processor()}, {usable_cores()} cores, onnxruntime {onnxruntime.__version__}")
    print(f"{'':28}{'texts/s':>8}{'speed':>8}{'mean cosine':>13}{'least':>8}")
    cosines = {name: (rows * vectors[BASELINE]).sum(axis=1) for name, rows in vectors.items()}
    for name, rate in rates.items():
        speed = rate / rates[BASELINE]
        print(f"{name:28}{rate:8.0f}{speed:7.1f}x{cosines[name].mean():13.4f}{cosines[name].min():8.4f}")
    if not cosines[PYREC].mean() >= TARGET_COSINE:
        sys.exit(f"the mean cosine to float32 is below {TARGET_COSINE}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("articles", nargs="?", help="a file of articles to sample (default: generated sentences)")
    parser.add_argument("--quick", action="store_true", help="64 texts, once: checks the vectors, not the speed")
    arguments = parser.parse_args()
    count, rounds = (64, 1) if arguments.quick else (512, 3)
    rng = np.random.default_rng(0)
    try:
        texts = read_texts(arguments.articles) if arguments.articles else generated_texts(count, rng)
        compare([texts[row] for row in rng.permutation(len(texts))[:count]], rounds)
    except (ValueError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
