#!/bin/sh
# Write fresh random passwords for the Compose stack, which has no default ones.
set -eu
umask 077
for name in RAY_AUTH_TOKEN S3_ACCESS_KEY S3_SECRET_KEY GRAFANA_PASSWORD; do
    echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >"$1"
echo "Wrote $1. Grafana's user is admin, and its password is in that file." >&2
