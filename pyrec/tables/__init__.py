"""Read articles, users and other tables as people save them. See docs/input-files.md."""

from pyrec.tables.formats import read_table
from pyrec.tables.schemas.articles import Articles, read_articles, read_texts
from pyrec.tables.schemas.log import read_log
from pyrec.tables.schemas.users import read_users
from pyrec.tables.table import Table

__all__ = ["Articles", "Table", "read_articles", "read_log", "read_table", "read_texts", "read_users"]
