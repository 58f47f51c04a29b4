"""The inputs that learners get from a graph's edges, features and labels."""
