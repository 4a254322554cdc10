/** The error that a file gives, or: how many primary metrics, how many values they have in all, and examples. */
export const EXPECTED: Record<string, RegExp | [number, number, Record<string, string>]> = {
  "bencher-bmf/bmf_mixed.json": [3, 3, { "benchmark-b latency": "3443 ns lower primary" }],
  "bencher-bmf/dhat.json": [
    6,
    6,
    {
      "bench_play_game Total Bytes": "662 B lower primary",
      "bench_play_game Total Blocks": "100 blocks lower primary",
    },
  ],
  "bencher-bmf/latency.json": [3, 3, { "tests::benchmark_a latency": "3247 ns lower primary" }],
  "benchmarkdotnet/failing.json": /Swashbuckle" failed/,
  "benchmarkdotnet/many.json": [
    54,
    162,
    {
      "MartinCostello.ProjectEuler.Benchmarks.PuzzleBenchmarks.Solve(input: 001)":
        "2332.195473 ns lower primary ×3",
    },
  ],
  "benchmarkdotnet/memory.json": [
    2,
    6,
    { "BenchmarkDotNet.Samples.Memory.AllocEmptyList allocated": "368 B/op lower secondary" },
  ],
  "benchmarkdotnet/null_namespace.json": [1, 1, { NullNamespaceMethod: "0 ns lower primary" }],
  "benchmarkdotnet/two_more.json": [2, 27, { "Sample.Benchmarks.Fib10": "24.41949853 ns lower primary ×14" }],
  "benchmarkjs/basic.txt": [3, 3, { "fib(10)": "1431759 ops/s higher primary" }],
  "benchmarkjs/four.txt": [4, 4, { "benchmark with x 2 many things": "50 ops/s higher primary" }],
  "benchmarkjs/issue_506.txt": [6, 6, { "text encoder utf16": "55.25 ops/s higher primary" }],
  "cargo-bench/failed.txt": /line 5: the run failed: .*benchmark_b/,
  "cargo-bench/issue_390.txt": [
    4,
    4,
    { "bleu::benchmark::bench_batch_bleu": "13967756.3 ns/iter lower primary" },
  ],
  "cargo-bench/many.txt": [
    6,
    6,
    { "tests::one_digit": "1 μs/iter lower primary", "tests::three_digit": "333 s/iter lower primary" },
  ],
  "cargo-bench/output3.txt": [2, 2, { bench_fib_20: "18794.12 ns/iter lower primary" }],
  "cargo-bench/units.txt": [
    5,
    5,
    { cmov: "2835 cycles/iter lower primary", upload: "1911 MS/s higher primary" },
  ],
  "catch2/issue_351.txt": [
    6,
    6,
    {
      "Unit_assignment/Construction/Fibonacci 20": "41.731 us lower primary",
      "Even More Fibonacci/With a long name/Fibonacci 10 with a long name": "344 ns lower primary",
    },
  ],
  "catch2/v2.txt": [4, 4, { "Fibonacci/Fibonacci 10": "344 ns lower primary" }],
  "catch2/v3.txt": [4, 4, { "More Fibonacci/Fibonacci-15_bench": "3.789 us lower primary" }],
  "cedar-poplar/dsi-report-1.json": [1, 1, { "test12/foo=150/thread_level=150 ops": "300 unknown primary" }],
  "cedar-poplar/report-skeleton.json": /found no evergreen results/,
  "criterion/bencher-format.txt": [4, 4, { "Fibonacci (Execution)": "1672496 ns/iter lower primary" }],
  "criterion/failed.txt": /the run failed: .*panicked/,
  "criterion/many.txt": [
    5,
    5,
    { file: "323.9 ps lower primary", "benchmark: name with spaces": "20.93 ns lower primary" },
  ],
  "dsi-perf/perf-fio.json": [
    6,
    6,
    {
      "fio_latency_test_write_clat_mean/threads=1": "734.3109122 µs lower primary",
      "fio_iops_test_write_iops/threads=1": "2596.856415 IOPS higher primary",
    },
  ],
  "dsi-perf/perf-replset.json": [
    5,
    5,
    {
      "ycsb_100read-mmapv1/threads=64": "70642.42219 ops/s higher primary",
      "ycsb_load-mmapv1/threads=32 replica_max_lag": "2 s lower secondary",
    },
  ],
  "dsi-perf/perf.json": [
    80,
    82,
    {
      "contended_update/threads=32": "13421.64029 ops/s higher primary",
      "ADD_NODE_ms/threads=20": "0.32 ms lower primary",
      "NetworkBandwidth/threads=1": "8923914021 bit/s higher secondary",
    },
  ],
  "fio/dsi.json": [
    8,
    8,
    {
      "iops_test read": "2764 IOPS higher primary",
      "setupfiles read latency p99": "2288 µs lower secondary",
    },
  ],
  "fio/pkb-hist.json": [
    2,
    2,
    { "rand_16k_write_100%-io-depth-1-num-jobs-2 write": "2457.017193 IOPS higher primary" },
  ],
  "fio/pkb.json": [
    5,
    5,
    {
      "sequential_write write bandwidth": "68118 KiB/s higher secondary",
      "sequential_read success rate": "100 % higher success",
    },
  ],
  "gab-custom/bigger.json": [
    2,
    2,
    {
      "My Custom Bigger Is Better Benchmark - Throughput": "70 req/s higher primary",
      "My Custom Bigger Is Better Benchmark - Free Memory": "150 Megabytes unknown primary",
    },
  ],
  "gab-custom/smaller.json": [
    2,
    2,
    { "My Custom Smaller Is Better Benchmark - CPU Load": "50 Percent unknown primary" },
  ],
  "gab-custom/smaller2.json": [4, 4, { "Binary file": "3886.75 ns lower primary" }],
  "go/bent-nightly.txt": [
    103,
    464,
    { "github.com/tidwall/tile38/tests.BenchmarkAll/search/KNN": "365929.5 ns/op lower primary ×4" },
  ],
  "go/crc-new.txt": [
    36,
    360,
    { "hash/crc32.BenchmarkCRC32/poly=IEEE/size=15/align=0": "44.4 ns/op lower primary ×10" },
  ],
  "go/crc-old.txt": [
    36,
    360,
    { "hash/crc32.BenchmarkCRC32/poly=IEEE/size=15/align=0 MB/s": "322.18 MB/s higher secondary ×10" },
  ],
  "go/custom-units.txt": [
    8,
    8,
    {
      BenchmarkFib20: "40537.123 ns/op lower primary",
      "BenchmarkFib22 auxMetricUnits": "4 auxMetricUnits unknown secondary",
    },
  ],
  "go/multi-package.txt": [
    4,
    4,
    {
      "github.com/gofiber/fiber/v3/middleware/cache.BenchmarkAppendMsgitem": "55.76 ns/op lower primary",
      "github.com/gofiber/fiber/v3/middleware/csrf.BenchmarkAppendMsgitem": "0.3733 ns/op lower primary",
    },
  ],
  "google-benchmark/arrow-aggregates.json": [
    2,
    6,
    {
      "Int8RowMajorTensorConversionFixture<Int32Type>/ConvertToSparseCOOTensorInt32":
        "88572.83803 ns lower primary ×3",
    },
  ],
  "google-benchmark/basic.json": [
    2,
    2,
    { fib_10: "214.9898011 ns lower primary", "fib_10 cpu_time": "213.6550721 ns lower secondary" },
  ],
  "google-benchmark/bigo-rms.json": [14, 14, { BM_NotBadTimeUnit: "0.4 s lower primary" }],
  "google-benchmark/errors.json": /failed to launch kernel/,
  "google-benchmark/old-aggregates-counters.json": [
    31,
    155,
    { "UM_Latency_GPUToGPU/4/0/1/manual_time": "216360.3146 ns lower primary ×5" },
  ],
  "hyperfine/1brc.json": [
    2,
    6,
    { "cargo run --release --bin 1brc measurements_1000000000.txt": "11.81813333 s lower primary ×3" },
  ],
  "hyperfine/one.json": [1, 214, { "sleep 0.01": "0.01325132996 s lower primary ×214" }],
  "hyperfine/two.json": [2, 40, { "sleep 0.1": "0.1065253517 s lower primary ×27" }],
  "iperf3/dsi.json": [
    1,
    1,
    { throughput: "8919353065 bit/s higher primary", retransmits: "17071 retransmits lower secondary" },
  ],
  "iperf3/tcp.json": [1, 1, { throughput: "934268000 bit/s higher primary" }],
  "jmh/avgt-params-nan.json": [
    24,
    120,
    {
      "pt.kcry.blake3.benchmark.Blake3Benchmark.newHasher/dataLen=16384/hashLen=256":
        "26.28948434 us/op lower primary ×5",
    },
  ],
  "jmh/basic.json": [
    1,
    3,
    {
      "org.openjdk.jmh.samples.JMHSample_01_HelloWorld.wellHelloThere": "3376519889 ops/s higher primary ×3",
    },
  ],
  "jmh/old-version.json": [
    12,
    60,
    {
      "net.greypanther.BenchmarkAlignment.arraycopy/destinationOffset=0/size=1024/sourceOffset=0":
        "17.00414449 ns/op lower primary ×5",
    },
  ],
  "jmh/params.json": [
    1,
    3,
    {
      "org.openjdk.jmh.samples.JMHSample_01_HelloWorld.wellHelloThere/paramA=17/paramB=33":
        "3376519889 ops/s higher primary ×3",
    },
  ],
  "jmh/six.json": [
    6,
    18,
    {
      "com.github.guava.caffeine.cache.ComputeBenchmark.compute_sameKey/computeType=Guava":
        "29949101.16 ops/s higher primary ×3",
    },
  ],
  "k6/grpc.json": [
    2,
    2,
    { "grpc_req_duration med": "0.758751 ms lower primary", "checks success rate": "100 % higher success" },
  ],
  "k6/simple.json": [
    2,
    2,
    {
      iterations: "17.97317461 iterations/s higher primary",
      "http_req_duration p(99)": "39.57713638 ms lower secondary",
      "success rate": "60.25056948 % higher success",
    },
  ],
  "pgbench/old-progress-stderr.txt": /Progress lines are not results/,
  "pgbench/old-statement-latencies.txt": [
    1,
    1,
    { throughput: "13.062579 tx/s higher primary", "latency mean": "1108.418 ms lower secondary" },
  ],
  "pytest-benchmark/basic.json": [2, 2, { "bench.py::test_fib_10": "0.0000223 s lower primary" }],
  "pytest-benchmark/saved-2015-first.json": [
    1,
    1,
    { "tests/test_normal.py::test_xfast_parametrized[0]": "2.201664391e-7 s lower primary" },
  ],
  "pytest-benchmark/several-units.json": [
    4,
    8,
    { "bench.py::test_sleep_2": "2.005124843 s lower primary ×5" },
  ],
  "redis-benchmark/v6.0.csv": [20, 20, { "MSET (10 keys)": "104275.29 req/s higher primary" }],
  "redis-benchmark/v6.2.0-2.out": [1, 1, {}],
  "redis-benchmark/v6.2.0-3.out": /found no redis-benchmark results/,
  "redis-benchmark/v6.2.0.out": [
    2,
    2,
    { SET: "139082.06 req/s higher primary", "SET latency p99": "0.735 ms lower secondary" },
  ],
  "redis-benchmark/v6.2.csv": [
    20,
    20,
    { GET: "143678.17 req/s higher primary", "GET latency p50": "0.175 ms lower secondary" },
  ],
  "sysbench/long-intervals.txt": [
    1,
    1,
    { throughput: "151.85 tx/s higher primary", "latency p99": "17.73 ms lower secondary" },
  ],
  "sysbench/memory.txt": [1, 4, { throughput: "4687296.395 events/s higher primary ×4" }],
  "sysbench/oltp.txt": [
    1,
    1,
    { throughput: "986.49 tx/s higher primary", "success rate": "99.99662299 % higher success" },
  ],
  "vitest/four.json": [4, 4, { "fib.bench.ts > fibonacci > fib(20)": "2 ms lower primary" }],
  "vitest/two.json": [
    2,
    2,
    {
      "math.bench.ts > math > add": "1 ms lower primary",
      "math.bench.ts > math > add p99": "1.4 ms lower secondary",
    },
  ],
  "wrk/pkb.txt": [
    1,
    1,
    { throughput: "9605.69 req/s higher primary", "latency mean": "0.21837 ms lower secondary" },
  ],
  "wrk/wrk2_output.txt": [
    2,
    2,
    {
      "latency mean": "58.33 ms lower primary",
      "latency p50": "0.05331 ms lower secondary",
      "success rate": "100 % higher success",
    },
  ],
  "wrk/wrk2_output_all_error.txt": /all 451 requests failed/,
  "wrk/wrk2_output_errors.txt": [
    2,
    2,
    { throughput: "10 req/s higher primary", "success rate": "97.66666667 % higher success" },
  ],
  "ycsb/test-run-2.txt": /all 2465984 READ operations failed/,
  "ycsb/test-run-4.txt": [
    2,
    2,
    { throughput: "33590.86329 ops/s higher primary", "READ success rate": "4 % higher success" },
  ],
  "ycsb/test-run.txt": [
    3,
    3,
    { throughput: "12500 ops/s higher primary", "UPDATE latency mean": "65.97740113 us lower primary" },
  ],
  "ycsb/time-series.txt": [
    2,
    2,
    { throughput: "1666.899581 ops/s higher primary", "READ latency p99": "10215 us lower secondary" },
  ],
};
