"""Claude, or any server that speaks the Messages API: one loop over a choice of tool surfaces."""
