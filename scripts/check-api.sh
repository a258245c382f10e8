#!/bin/sh
# Runs Schemathesis (pip install schemathesis) against a server of its own.
# Usage: check-api.sh LANECOST [SCHEMATHESIS OPTIONS]. CHECK_DATABASE names an empty database to use.
set -eu

lanecost=$(realpath "$1")
shift
folder=$(mktemp -d)
cd "$folder"
export LANECOST_DATABASE="${CHECK_DATABASE:-sqlite://$folder/costs.db}"

# One stored kernel, so that lists have entries and generated paths lead somewhere.
echo 'void scale(float *x, int n) { for (int i = 0; i < n; i++) x[i] *= 3; }' >scale.c
"$lanecost" batch scale.c --core neoverse-v1 --trip 7 --run sample

cat >schemathesis.toml <<'TOML'
[[operations]]
include-path-regex = "/diff$|/runs/"
parameters = { before = "sample", after = "sample", name = "sample" }
TOML

mkfifo address
LANECOST_LOG=error "$lanecost" serve --listen 127.0.0.1:0 --workers 1 >address &
server=$!
trap 'kill $server; wait $server; rm -rf "$folder"' EXIT
read -r _ _ url <address

checks=not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance
schemathesis run "$url/api/v1/openapi.json" --checks "$checks,response_schema_conformance,unsupported_method" \
    --request-timeout 300 "$@"
