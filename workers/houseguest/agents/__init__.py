"""The agents: our own, which run in the worker, and other vendors', which run apart."""
