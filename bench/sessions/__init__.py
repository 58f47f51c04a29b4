"""Recall and speed in each kind of session, for pyrec and its peers."""
