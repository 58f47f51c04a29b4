"""An online recommender that lives inside a Python process."""
