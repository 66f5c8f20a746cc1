"""A bundled edition on small, made-up sites that are served from this process."""
