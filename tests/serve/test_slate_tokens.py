"""A slate_id tells nothing, cannot be changed, and is good wherever its model goes."""

import shutil
from base64 import urlsafe_b64decode

import pytest

from pyrec.serve.errors import Refusal
from pyrec.serve.http.slate_tokens import SlateToken, SlateTokens
from pyrec.serve.storage.backup import back_up
from pyrec.serve.storage.layout import arrange
from tests.serve.conftest import write_model

TOKENS = SlateTokens("01" * 32)


def test_a_token_hides_its_reader_and_no_change_to_it_passes():
    token = SlateToken(4, "ann@example.org", 5.25, [1, "é"], {"referrer": "example.com"}, 3)
    text = TOKENS.seal(token)
    assert TOKENS.open(text, "id") == token
    assert b"example" not in urlsafe_b64decode(text)
    assert len({len(TOKENS.seal(SlateToken(4, "a" * size, 5.25, [1], None))) for size in range(12)}) <= 2
    changed = [text[:at] + ("B" if text[at] == "A" else "A") + text[at + 1 :] for at in range(len(text))]
    cut = [text[:size] for size in range(len(text))]
    for other in *changed, *cut, text + "AAAA", text + "!", SlateTokens("02" * 32).seal(token):
        with pytest.raises(Refusal, match="id: pyrec did not give this"):
            TOKENS.open(other, "id")


def test_ids_are_good_after_a_kill_a_cut_a_backup_or_a_copy_and_on_no_other_model(model, start, tmp_path):
    server = start(model)
    page, listing = server.ok("/recommend", user_id="private-name"), server.ok("/similar", item_id=1)
    assert b"private" not in urlsafe_b64decode(page["slate_id"] + "==") + urlsafe_b64decode(page["cursor"] + "==")
    click = {"type": "click", "slate_id": page["slate_id"], "item_id": page["items"][0]}
    copies = back_up(model, tmp_path / "backup"), shutil.copy(model, tmp_path / "copy.pyrec")
    server.kill()
    arrange(model, 2)

    for same in model, *copies:
        server = start(same)
        assert server.ok("/events", events=[click])["counted"] == 1
        assert server.ok("/users/export", user_id="private-name")["clicked"] == page["items"][:1]
        assert not set(listing["items"]) & set(server.ok("/similar", item_id=1, cursor=listing["cursor"])["items"])
        server.kill()
    assert start(write_model(tmp_path / "other.pyrec")).ok("/events", events=[click])["rejected"]
