import numpy as np
import pytest

from pyrec import Recommender
from pyrec.run import main
from pyrec.text.record import KEY


@pytest.mark.parametrize("folder", ["missing", "."])
def test_given_vectors_need_no_encoder_in_the_named_folder(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("id,title\n1,Rates rise\n2,Cup final\n")
    np.save("v.npy", np.eye(2))
    with pytest.warns(UserWarning, match="no encoder is recorded"):
        main(["build", "a.csv", "--vectors", "v.npy", "--encoder-dir", folder, "--model", "m.pyrec"])
    rec = Recommender.load("m.pyrec")
    assert (rec.n_items, KEY in rec.metadata) == (2, False)
