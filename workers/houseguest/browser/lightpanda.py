"""Moved to `houseguest.agents.apart.browsers.lightpanda`."""

from houseguest.agents.apart.browsers.lightpanda import find_lightpanda, open_lightpanda

__all__ = ["find_lightpanda", "open_lightpanda"]
