"""The release number, as sites see it in the user agent."""

from importlib.metadata import version

VERSION = version("houseguest")
