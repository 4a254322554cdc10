#!/bin/bash
# A fake Google Benchmark program with four benchmarks. Each reports 100 ns, except BM_load, which reports the file `load`.
case $2 in
--benchmark_list_tests) printf 'BM_%s\n' get load put scan ;;
--help) echo "[--benchmark_min_time=<min_time>]" ;;
*)
  name=$(tr -d '^$' <<<"${1#*=}")
  time=100
  [ "$name" != BM_load ] || time=$(<load)
  printf '{"context": {}, "benchmarks": [{"name": "%s", "run_type": "iteration", "iterations": 1000, "real_time": %s, "cpu_time": %s, "time_unit": "ns"}]}\n' "$name" "$time" "$time"
  ;;
esac
