"""The proxy that every request of an episode passes through, and the rules that it keeps."""
