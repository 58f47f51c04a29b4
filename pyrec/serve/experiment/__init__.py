"""The holdout and the log of slates, which measure the feed."""
