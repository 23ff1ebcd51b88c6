"""Turns bytes into a `Document`. `read.py` does it, and `pool.py` runs that in a child process."""
