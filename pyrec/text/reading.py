"""A model's tokenizer, and the texts that it cannot read."""

import string
import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pyrec.text.encoder_files import Files

__all__: list[str] = []

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
JUDGED_CHARACTERS = 1000
LOST_SHARE = 0.4  # of a text's letters beyond ASCII; the English model loses about 0.7 of Chinese
LOST_TO_ASCII = 3  # a foreign name may be longer than the rest of a headline
TOLERATED_SHARE = 0.1  # of the texts
_NOT_LETTERS = bytes(set(range(128)) - set(string.ascii_letters.encode()))
_SCRIPT_NAMES = {"CJK": "Chinese (Han)", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean (Hangul)"}


class Reader:
    """The tokenizer is loaded only when a text needs it."""

    def __init__(self, files: Files) -> None:
        self._files = files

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

    def check(self, texts: Sequence[str]) -> None:
        """Refuse texts that would all get much the same vector. A few among many get a warning."""
        rows = [row for row, text in enumerate(texts) if self._is_unreadable(text[:JUDGED_CHARACTERS])]
        if not rows:
            return
        letters = (letter for row in rows[:100] for letter in texts[row][:100] if not letter.isascii())
        names = Counter(unicodedata.name(letter, "unknown").split()[0] for letter in letters if letter.isalpha())
        script = max(names, key=names.__getitem__, default="unknown")
        example = repr(texts[rows[0]][:40])
        which = example if len(texts) == 1 else f"{len(rows):,} of {len(texts):,} texts, such as {example}"
        script = _SCRIPT_NAMES.get(script, script.title())
        message = f"the encoder {self._files.name} cannot read the {script} script of {which}"
        way_out = "Build the catalogue with a model that knows it: --encoder NAME, or Encoder(model=NAME)"
        if self._files.name != MULTILINGUAL:
            way_out += f". For 50 languages, run `pyrec export {MULTILINGUAL}` and name that"
        if len(rows) > TOLERATED_SHARE * len(texts):
            raise ValueError(f"{message}. {way_out}")
        warnings.warn(f"{message}; their vectors say little. {way_out}", stacklevel=1)

    def _is_unreadable(self, text: str) -> bool:
        in_ascii = text.encode("ascii", "ignore")
        enough = max(1, LOST_TO_ASCII * len(in_ascii.translate(None, _NOT_LETTERS)))
        if len(text) - len(in_ascii) <= enough:
            return False
        # Without symbols, since an emoji makes an unknown token of the word that it touches.
        words = "".join(c if unicodedata.category(c)[0] in "LM" and not c.isascii() else " " for c in text)
        if (letters := sum(map(str.isalpha, words))) <= enough:
            return False
        ids = self.tokenizer.encode(words, add_special_tokens=False, truncation=None).ids
        known = [token for token in ids if token not in self._unknown_ids]
        if len(known) == len(ids):
            return False
        kept = unicodedata.normalize("NFC", "".join(map(self.tokenizer.id_to_token, known)).replace("##", ""))
        lost = letters - sum(map(str.isalpha, kept))
        return lost > enough and lost >= LOST_SHARE * letters

    @cached_property
    def _unknown_ids(self) -> set[int | None]:
        return {self.tokenizer.token_to_id(token) for token in ("[UNK]", "<unk>")}
