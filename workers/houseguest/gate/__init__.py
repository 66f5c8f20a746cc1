"""The proxy that every request of an episode passes through, and the rules that it keeps.

A worker has one `gatehouse`, which opens a `proxy` for each episode. There, an `exchange` takes a
request through the `rules`, the `courier` signs and sends it, and a `relay` passes the response
back. The `latch` shuts the gate, `stays` holds its leases, and the `ledger` keeps its log.
"""
