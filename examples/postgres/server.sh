#!/usr/bin/env bash
# server.sh seed: fills $DATA_DIR, once a side. server.sh serve: runs on a copy of that, for one trial.
set -euo pipefail
# PostgreSQL refuses to run as root, as CI containers do. In a user namespace, root has another id.
[ "$(id -u)" != 0 ] || exec unshare --map-user=65534 "$0" "$@"

if [ "$1" = serve ]; then
  exec postgres -D "$DATA_DIR" -h "$HOST" -p "$PORT" -k ""
fi

initdb --pgdata "$DATA_DIR" --username "$PGUSER" --auth trust --no-sync
cat settings.conf >>"$DATA_DIR/postgresql.conf"
echo "host postgres $PGUSER samenet trust" >>"$DATA_DIR/pg_hba.conf"
pg_ctl --pgdata "$DATA_DIR" --wait --options "-h 127.0.0.1 -p $PORT -k ''" start
pgbench --host 127.0.0.1 --port "$PORT" --initialize --scale "$SCALE"
pg_ctl --pgdata "$DATA_DIR" --wait stop
