# yaml-language-server: $schema=noisegate.schema.json
threshold: 10%
budget: 10m
build: npm ci --no-audit --no-fund && npm run build && node bench/gate/inputs.ts
workloads: [bench/gate, bench/go-results.ts]
tasks:
  start:
    run: node dist/cli.js compare --help
  compare:
    run: node dist/cli.js compare dist/inputs/base.txt dist/inputs/patch.txt --threshold 20%
  changes:
    run: node dist/cli.js changes dist/inputs/nights.csv
