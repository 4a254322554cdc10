threshold: 10%
budget: 2m
workloads: load.mjs
tasks:
  checkout:
    services:
      shop:
        run: node server.mjs
    run: node load.mjs
    mode: lockstep
