"""Text in a script that the encoder does not know. The headlines are made up, and translated by a model."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pyrec import Recommender
from pyrec.embedding import cached_vectors
from pyrec.encoder import Encoder
from pyrec.run import main
from pyrec.text.encoder_files import TOKENIZER, Files
from pyrec.text.reading import Reader
from tests.text.test_encoder import fetch_or_skip

HEADLINES = {
    "Arabic": ["البنك المركزي يثبت أسعار الفائدة", "فريق كرة القدم يفوز بالنهائي", "أمطار غزيرة تغرق الشمال"],
    "Cyrillic": ["Центробанк сохранил ставку", "Футбольная команда выиграла финал", "Сильный дождь затопил север"],
    "Thai": ["ธนาคารกลางคงอัตราดอกเบี้ย", "ทีมฟุตบอลชนะนัดชิงชนะเลิศ", "นายกรัฐมนตรีลาออก"],
    "Greek": ["Παραιτήθηκε ο πρωθυπουργός"],  # noqa: RUF001
    "Hebrew": ["הבנק המרכזי הותיר את הריבית"],
    "Devanagari": ["केंद्रीय बैंक ने ब्याज दरें स्थिर रखीं"],
    "Korean": ["중앙은행 금리 동결"],
}
FOREIGN = [text for texts in HEADLINES.values() for text in texts]
ENGLISH = [
    f"{who} {what}" for who in ("Mayor", "Bank", "Striker", "Storm") for what in ("quits", "hits", "wins", "ebbs")
]


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PYREC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PYREC_ENCODER_DIR", raising=False)
    fetch_or_skip(TOKENIZER)


@pytest.mark.parametrize("script", HEADLINES)
def test_a_script_that_is_only_spelled_out_is_named(script):
    with pytest.raises(ValueError, match=f"cannot read the {script}"):
        cached_vectors(HEADLINES[script])


def test_unreadable_texts_are_like_no_other_but_their_copies():
    texts = [*FOREIGN, *ENGLISH, FOREIGN[0]]
    with pytest.warns(UserWarning, match="14 of 30 texts"):
        vectors, *others = Encoder().encode(texts), cached_vectors(texts), cached_vectors(texts)
    for other in others:
        np.testing.assert_array_equal(other, vectors)
    np.testing.assert_array_equal(vectors[0], vectors[-1])
    np.testing.assert_array_equal(vectors[len(FOREIGN) : -1], Encoder().encode(ENGLISH))
    assert np.triu(vectors[: len(FOREIGN)] @ vectors[:-1].T, 1).max() < 0.25


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("texts", [HEADLINES["Arabic"], ["总理辞职", "暴雨成灾"]])
def test_the_same_english_words_do_not_make_copies_of_them(texts):
    vectors = Encoder().encode([f"World Service evening news: {text}" for text in texts])
    assert np.triu(vectors @ vectors.T, 1).max() < 0.75


def test_a_foreign_name_leaves_the_vector_alone():
    encoder, text = Encoder(), "The president (Путин) meets the governor of the central bank"
    np.testing.assert_array_equal(encoder.encode([text]), encoder._encode_all([text]))


def test_a_vocabulary_with_words_in_a_script_reads_it(tmp_path):
    settings = json.loads(fetch_or_skip(TOKENIZER).read_text("utf-8"))
    vocabulary, letters = settings["model"]["vocab"], [chr(0x430 + place) for place in range(32)]
    vocabulary |= {
        word: len(vocabulary) + row for row, word in enumerate(f"{a}{b}{b}" for a in letters for b in letters)
    }
    (path := tmp_path / TOKENIZER).write_text(json.dumps(settings))
    reader = Reader(replace(Files(), local=(path, path)))
    assert reader.unread_shares([HEADLINES["Cyrillic"][0], HEADLINES["Arabic"][0]]) == {1: 1}


def test_a_build_keeps_unreadable_and_textless_articles_apart(tmp_path):
    texts = [*HEADLINES["Arabic"], *HEADLINES["Thai"], "", "", *ENGLISH[::5]]
    (path := tmp_path / "a.jsonl").write_text("\n".join(json.dumps({"id": i, "title": t}) for i, t in enumerate(texts)))
    with pytest.warns(UserWarning, match="cannot read"):
        assert main(["build", str(path), "--model", str(tmp_path / "m.pyrec")]) == 0
    assert sorted(Recommender.load(tmp_path / "m.pyrec").recommend("ann", 20)) == list(range(len(texts)))
