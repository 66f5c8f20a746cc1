"""Bytes on both legs: TLS, HTTP framing, connections and decompression. No rule lives here."""
