"""Tables to articles, users and logs. `declared.py` says which columns each has."""
