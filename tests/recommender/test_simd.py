"""Every instruction set that this CPU runs gives the same bits."""

import pytest

import pyrec
from tests.recommender.support import output_of, python

LEVELS = {
    "avx512": ["avx512", "avx2", "portable"],
    "avx2": ["avx2", "portable"],
    "neon": ["neon", "portable"],
    "portable": ["portable"],
}[pyrec.simd_level()]

BUILD = """
    import sys, pyrec
    from tests.recommender.support import add_readers, clustered, play
    print(pyrec.simd_level())
    for d in (3, 200, 384, 600):
        vectors = clustered(900, d)
        rec = pyrec.Recommender(vectors[:800], repeat="learn")
        rec.remove_items(range(50))
        rec.add_items(range(800, 900), vectors[800:])
        print(play(rec, [*add_readers(rec, 3), "new"], 20))
        rec.save(f"{sys.argv[1]}-{d}")
"""

GO_ON = """
    import sys, pyrec
    from tests.recommender.support import play
    rec = pyrec.Recommender.load(sys.argv[1])
    print(play(rec, rec.user_ids, 20), rec.score("new").tolist())
"""


@pytest.mark.skipif(len(LEVELS) == 1, reason="this CPU runs only the portable kernels")
def test_levels_agree_and_open_each_others_files(tmp_path):
    built, continued = set(), set()
    for level in LEVELS:
        name, slates = output_of(BUILD, tmp_path / level, PYREC_SIMD=level).split("\n", 1)
        assert name == level
        built.add((slates, *(path.read_bytes() for path in sorted(tmp_path.glob(f"{level}-*")))))
    for reader, writer in zip(LEVELS, LEVELS[1:] + LEVELS[:1], strict=True):
        continued.add(output_of(GO_ON, tmp_path / f"{writer}-384", PYREC_SIMD=reader))
    assert len(built) == len(continued) == 1


def test_an_unknown_level_is_named_beside_the_known():
    result = python("import pyrec", PYREC_SIMD="mmx")
    assert result.returncode == 1
    assert "PYREC_SIMD is 'mmx'" in result.stderr
    assert "portable" in result.stderr
