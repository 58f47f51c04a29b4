"""Print the tables of docs/input-files.md."""

from pyrec.tables.schemas.declared import ARTICLES, CHANCES, LOG, USERS
from pyrec.tables.schemas.kinds import manual

print(ARTICLES.manual(), USERS.manual(), LOG.manual(), manual(), CHANCES.manual(), sep="\n", end="")
