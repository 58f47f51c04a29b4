import pytest

from pyrec.run import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND"),
        (["train", "--steps", "-1"], "got -1"),
        (["train", "--steps", "many"], "'many'"),
        (["train", "--data", ""], "name is empty"),
        (["test", "--episodes", "0"], "got 0"),
        (["test", "--world", "mars"], "'mars'"),
        (["embed", "articles.csv"], "--output"),
    ],
)
def test_bad_arguments_are_named(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_embed_reports_a_missing_column_in_one_line(tmp_path, capsys):
    articles, output = tmp_path / "articles.csv", tmp_path / "vectors.npy"
    articles.write_text("id,title\n1,Rain\n")
    assert main(["embed", str(articles), "--output", str(output), "--text-column", "story"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("pyrec: error: ")
    assert "story" in line
    assert not output.exists()
