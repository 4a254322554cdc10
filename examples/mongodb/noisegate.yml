threshold: 5%
budget: 1h
build: ./build.sh
# Both sides are loaded by the same code, whatever the patch does to it.
workloads: [workload, package.json]
env:
  # In each burst of inserts.
  DOCUMENTS: 1600
  # Of each burst of mixed reads and updates, in seconds.
  DURATION: 0.1
  CACHE_GB: 1

clusters:
  standalone:
    roles: { db: 1 }
  replica-set:
    roles: { db: 3 }
  sharded:
    roles: { config: 1, shard: 2, router: 1 }

tasks:
  standalone: &task
    cluster: standalone
    services:
      mongod: &mongod
        on: db
        run: ./mongod.sh
        ready: { log: Waiting for connections }
        # A fatal line, or an election once the load has begun.
        forbid: ['"s":"F"', Starting an election, Stepping down from primary]
        # Each trial's data is thrown away, so a clean shutdown is time wasted.
        stopTimeout: 1ms
      generator: &generator
        run: node workload/generator.mjs "$MONGOD_ADDRESSES"
        generatesLoad: true
        stopTimeout: 1ms
    setup: . workload/request.sh setup
    run: . workload/request.sh burst
    check: . workload/request.sh check
    format: json
    bursts: 30
    # The thread levels run one after the other on one start of the servers.
    shareServices: true
    matrix:
      THREADS: [1, 8, 32]
    metrics:
      # With a fixed thread count, the mean latency is the inverse of the rate, which gates.
      mixed mean: { gates: false }

  replica-set:
    <<: *task
    cluster: replica-set
    services:
      mongod:
        <<: *mongod
        run: ./mongod.sh --replSet rs
        init: node workload/initiate.mjs "$MONGOD_ADDRESSES"
      generator: *generator

  sharded:
    <<: *task
    cluster: sharded
    services:
      config:
        <<: *mongod
        on: config
        run: ./mongod.sh --configsvr --replSet config
        init: node workload/initiate.mjs "$CONFIG_ADDRESSES"
      shard:
        <<: *mongod
        on: shard
        run: ./mongod.sh --shardsvr --replSet "shard$NODE_INDEX"
        init: node workload/initiate.mjs ${SHARD_ADDRESSES//,/ }
      mongos:
        <<: *mongod
        on: router
        after: [config, shard]
        run: exec mongodb/bin/mongos --bind_ip "$HOST" --port "$PORT" --nounixsocket --configdb "config/$CONFIG_ADDRESSES"
        init: node workload/shard.mjs "$MONGOS_ADDRESSES" "$SHARD_ADDRESSES"
      generator:
        <<: *generator
        run: node workload/generator.mjs "$MONGOS_ADDRESSES"
