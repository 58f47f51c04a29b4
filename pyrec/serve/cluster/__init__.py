"""Partitions of the users, in this process or on Ray, and the calls that span them."""
