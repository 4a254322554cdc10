threshold: 10%
budget: 5m

clusters:
  two-clients:
    roles: { db: 1, client: 2 }

tasks:
  get-set:
    cluster: two-clients
    services:
      redis:
        on: db
        run: exec redis-server ./redis.conf --bind "$HOST" --port "$PORT" --dir "$DATA_DIR"
        ready: { log: Ready to accept connections }
    # Both clients run the load at once, and their rates are added.
    on: client
    env:
      # Of each kind, by each client in each burst.
      REQUESTS: 1500
    bursts: 30
    run: redis-benchmark -h "$HOST" -p "$PORT" -t set,get -n "$REQUESTS" -r 10000
    format: redis-benchmark
    check: test "$(redis-cli -h "$HOST" -p "$PORT" dbsize)" -gt 0
