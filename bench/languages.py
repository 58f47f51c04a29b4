"""Compare an exported encoder with Sentence Transformers' original, and match headlines with their translations.

python -m bench.languages NAME --original PYTHON

PYTHON has sentence-transformers, in an environment of its own: it cannot be installed beside tokenizers 1.0.
"""

import argparse
import json
import subprocess
import sys

import numpy as np

from pyrec.text.encoder import Encoder

TARGET_COSINE = 0.99
# Made up, and translated by a model.
HEADLINES = {
    "English": [
        "Central bank holds interest rates",
        "Football team wins the final",
        "Heavy rain floods the north",
        "Scientists discover a new planet",
        "Prime minister resigns",
    ],
    "Thai": [
        "ธนาคารกลางคงอัตราดอกเบี้ย",
        "ทีมฟุตบอลชนะนัดชิงชนะเลิศ",
        "ฝนตกหนักน้ำท่วมภาคเหนือ",
        "นักวิทยาศาสตร์ค้นพบดาวเคราะห์ดวงใหม่",
        "นายกรัฐมนตรีลาออก",
    ],
    "Chinese": ["央行维持利率不变", "足球队赢得决赛", "暴雨导致北部洪灾", "科学家发现新行星", "总理辞职"],
    "Danish": [
        "Centralbanken fastholder renten",
        "Fodboldholdet vinder finalen",
        "Kraftig regn oversvømmer landets nordlige del",
        "Forskere opdager en ny planet",
        "Statsministeren går af",
    ],
}
_ORIGINAL = """
import json, sys
from sentence_transformers import SentenceTransformer
texts = json.load(sys.stdin)
print(json.dumps(SentenceTransformer(sys.argv[1]).encode(texts, normalize_embeddings=True).tolist()))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", metavar="NAME", help="a model that `pyrec export` has exported")
    parser.add_argument("--original", required=True, metavar="PYTHON", help="an interpreter with sentence-transformers")
    arguments = parser.parse_args()
    encoder, vectors = Encoder(model=arguments.name), {}
    for language, headlines in HEADLINES.items():
        try:
            vectors[language] = encoder.encode(headlines)
        except ValueError as error:
            print(f"{language}: {error}")
            continue
        if language != "English":
            nearest = (vectors[language] @ vectors["English"].T).argmax(axis=1)
            print(f"{language}: {sum(nearest == range(len(nearest)))} of {len(nearest)} nearest to their translation")
    texts = [encoder._recipe.document_prefix + text for language in vectors for text in HEADLINES[language]]
    command = [arguments.original, "-c", _ORIGINAL, arguments.name]
    answer = subprocess.run(command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True).stdout
    cosines = (np.vstack(list(vectors.values())) * json.loads(answer.splitlines()[-1])).sum(axis=1)
    print(f"Cosine to the original, over {len(texts)} headlines: mean {cosines.mean():.4f}, least {cosines.min():.4f}")
    if not cosines.mean() >= TARGET_COSINE:
        sys.exit(f"the mean cosine is below {TARGET_COSINE}")


if __name__ == "__main__":
    main()
