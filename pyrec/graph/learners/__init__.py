"""Classifiers that learn from one fold's labels and predict every node."""
