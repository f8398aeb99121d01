#!/bin/sh
# Waits for the store at STEELYARD_DB, and gives its reading role STEELYARD_GRAFANA_PASSWORD. Safe to repeat.
set -eu
sql() { psql "$STEELYARD_DB" --no-psqlrc --quiet --tuples-only --set ON_ERROR_STOP=1 "$@"; }

until sql --command 'SELECT FROM steelyard_runs LIMIT 0' >/dev/null; do sleep 2; done
if [ -z "$(sql --command "SELECT 1 FROM pg_roles WHERE rolname = 'steelyard_reader'")" ]; then
  sql --file "$(dirname "$0")/reader.sql"
fi
sql <<'END'
\getenv password STEELYARD_GRAFANA_PASSWORD
ALTER ROLE steelyard_reader PASSWORD :'password';
END
