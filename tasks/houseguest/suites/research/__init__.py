"""The research suite: twelve benchmarks, each marked out of 100."""
