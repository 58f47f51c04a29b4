"""What the benchmarks share. None of these is a command."""
