"""The benchmark of the numerical functions."""
