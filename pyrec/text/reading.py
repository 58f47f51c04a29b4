"""A model's tokenizer, and the texts that it cannot read.

A vocabulary is learned from the text that its model learns from. So a model knows a script only if its vocabulary has
words in it. An alphabet alone lets the tokenizer spell a text out, and all such texts get much the same vector.
"""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from pyrec.text.encoder_files import Files

__all__: list[str] = []

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
JUDGED_CHARACTERS = 1000
LEAST_TOKENS = 1000  # of a known script; the English model has 86 in Arabic and 488 in Han
MANY_SCRIPTS = 5  # a model with words in so many is multilingual, and may well have learned others by their letters
HARMLESS_SHARE = 1 / 4  # of a text's letters, as of a foreign name
UNREADABLE_SHARE = 2 / 3
_SCRIPT_NAMES = {"CJK": "Chinese (Han)", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean (Hangul)"}


class Reader:
    """The tokenizer is loaded only when a text needs it."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._letters: dict[str, bool] = {}

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer, Truncation

        path = self._files.tokenizer
        try:
            tokenizer = Tokenizer.from_file(path)
            tokenizer.padding, tokenizer.truncation = None, Truncation(self._files.recipe.max_tokens)
            return tokenizer.compile()
        except ValueError as error:
            raise ValueError(f"{path} is damaged or is not a tokenizer: {error}") from None

    def unread_shares(self, texts: Sequence[str]) -> dict[int, float]:
        """By row, the share of a text's letters that the model cannot read, where that is more than harmless."""
        shares = {}
        for row, text in enumerate(texts):
            if not text.isascii() and (unread := self._unread_letters(text)):
                shares[row] = _length(unread) / _length(filter(str.isalpha, text[:JUDGED_CHARACTERS]))
        return {row: share for row, share in shares.items() if share > HARMLESS_SHARE}

    def check(self, texts: Sequence[str], shares: dict[int, float]) -> None:
        """Warn of unreadable texts. If most are, this is the wrong model for them, and that is an error."""
        if 2 * len(_unreadable(shares)) > len(texts):
            raise ValueError(self.complaint(texts, shares))
        if complaint := self.complaint(texts, shares):
            warnings.warn(complaint, stacklevel=1)

    def complaint(self, texts: Sequence[str], shares: dict[int, float]) -> str | None:
        """What to tell the user, if some of the texts are unreadable."""
        if not (rows := _unreadable(shares)):
            return None
        scripts = Counter(_script(letter) for row in rows[:100] for letter in self._unread_letters(texts[row]))
        script = max(scripts, key=scripts.__getitem__)
        example = repr(texts[rows[0]][:40])
        which = example if len(texts) == 1 else f"{len(rows):,} of {len(texts):,} texts, such as {example}"
        message = (
            f"the encoder {self._files.name} cannot read the {_SCRIPT_NAMES.get(script, script.title())} script of "
            f"{which}, so it cannot tell what such a text is about. "
            "Build the catalogue with a model that knows it: --encoder NAME, or Encoder(model=NAME)"
        )
        if self._files.name != MULTILINGUAL:
            message += f". For 50 languages, run `pyrec export {MULTILINGUAL}` and name that"
        return message

    def _unread_letters(self, text: str) -> list[str]:
        return [c for c in text[:JUDGED_CHARACTERS] if not c.isascii() and c.isalpha() and not self._reads(c)]

    def _reads(self, letter: str) -> bool:
        if letter not in self._letters:
            self._letters[letter] = _script(letter) == "LATIN" or self._knows(self._as_seen(letter))
        return self._letters[letter]

    def _as_seen(self, letter: str) -> str:
        """What the tokenizer makes of it, which is nothing if it becomes the unknown token."""
        ids = self.tokenizer.encode(letter, add_special_tokens=False).ids
        unknown = {self.tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
        return self.tokenizer.decode([token for token in ids if token not in unknown]).strip()

    def _knows(self, seen: str) -> bool:
        return bool(seen) and (len(self._scripts) >= MANY_SCRIPTS or _script(seen[0]) in self._scripts)

    @cached_property
    def _scripts(self) -> set[str]:
        pieces = (self.tokenizer.decode([token]) for token in self.tokenizer.get_vocab().values())
        counts = Counter(_script(letter) for piece in pieces if (letter := next(filter(str.isalpha, piece), None)))
        return {script for script, count in counts.items() if count >= LEAST_TOKENS}


def _unreadable(shares: dict[int, float]) -> list[int]:
    return [row for row, share in shares.items() if share > UNREADABLE_SHARE]


def _length(letters: Iterable[str]) -> int:
    """A character of Chinese, Japanese or Korean says about as much as three letters."""
    return sum(3 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in letters)


def _script(letter: str) -> str:
    return unicodedata.name(letter, "unknown").partition(" ")[0]
