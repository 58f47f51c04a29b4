"""Journals and snapshots, which keep every acknowledged write."""
