"""Browsers whose only way out is a gate, and the evidence that the harness takes from them."""
