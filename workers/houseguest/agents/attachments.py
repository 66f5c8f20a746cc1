"""A transcript names its images; their bytes are stored once, beside the trace."""

from houseguest.agents.meter import Meter


def attach(meter: Meter, image: bytes) -> str:
    """The name under which this image is stored: a step's, if a step has already kept it."""
    for name, kept in reversed(meter.images.items()):
        if kept == image:
            return name
    suffix = "png" if image.startswith(b"\x89PNG") else "jpg"
    name = f"shown-{len(meter.images) + 1}.{suffix}"
    meter.images[name] = image
    return name
