"""What a cell means as an id, a time, a text or a list of tags."""
