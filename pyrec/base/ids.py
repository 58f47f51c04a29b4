"""The type of every id of an item or a user."""

Id = int | str
