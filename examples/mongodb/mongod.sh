#!/usr/bin/env bash
# A server on the address, port and empty directory that Noisegate gives it.
exec mongodb/bin/mongod --bind_ip "$HOST" --port "$PORT" --dbpath "$DATA_DIR" --nounixsocket \
  --wiredTigerCacheSizeGB "$CACHE_GB" "$@"
