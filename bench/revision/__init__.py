"""This checkout beside another revision of pyrec."""
