"""The time of every public call and every command."""
