"""Each command's flags and call. A command imports what it needs only when it runs."""
