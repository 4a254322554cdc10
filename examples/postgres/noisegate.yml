threshold: 10%
budget: 10m

clusters:
  one-server:
    roles: { db: 1 }

tasks:
  pgbench:
    cluster: one-server
    services:
      postgres:
        on: db
        seed: ./server.sh seed
        run: ./server.sh serve
        ready: { log: ready to accept connections }
        forbid: ["PANIC:", "was terminated by signal"]
        # Each trial's data is thrown away, so a shutdown checkpoint is time wasted.
        stopTimeout: 1ms
    env:
      PGUSER: bench
      PGDATABASE: postgres
      SCALE: 5
      # In each burst, over all clients.
      TRANSACTIONS: 400
    matrix:
      CLIENTS: [1, 8]
    # The client counts run one after the other on one start of the server.
    shareServices: true
    bursts: 30
    run: >-
      exec pgbench --host "$HOST" --port "$PORT" --client "$CLIENTS" --transactions "$((TRANSACTIONS / CLIENTS))"
      --protocol prepared --no-vacuum
    format: pgbench
    # Every transaction moves the same sum in both tables.
    check: >-
      psql --host "$HOST" --port "$PORT" --no-psqlrc --tuples-only
      --command "select (select sum(abalance) from pgbench_accounts) = (select sum(bbalance) from pgbench_branches)"
      | grep t
