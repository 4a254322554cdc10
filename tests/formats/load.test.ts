import { describe, expect, test } from "vitest";
import { read, readFixture } from "./support.ts";

function editFixture(name: string, edit: (json) => void) {
  const json = JSON.parse(readFixture(name));
  edit(json);
  return JSON.stringify(json);
}

describe("pgbench", () => {
  test("gates on throughput, and has a success rate even when nothing failed", () => {
    expect(read(readFixture("pgbench.txt"))).toEqual({
      throughput: "4235.583134 tx/s higher primary",
      "latency mean": "0.472 ms lower secondary",
      "success rate": "100 % higher success",
    });
  });

  test("counts failed transactions, gates on latency under --rate, and shows each script", () => {
    expect(read(readFixture("pgbench-failures.txt"))).toMatchObject({
      throughput: "1524.254452 tx/s higher primary",
      "latency mean": "0.502 ms lower primary",
      "success rate": "77 % higher success",
      "<builtin: select only> throughput": "969.980106 tx/s higher secondary",
    });
  });

  test("counts failures in a timed run, which plans no number of transactions", () => {
    const timed = readFixture("pgbench-failures.txt").replace("154/200", "154");
    expect(read(timed)["success rate"]).toBe("77 % higher success");
  });

  test("an aborted run is an error, and without standard error it is a low success rate", () => {
    const text = readFixture("pgbench-aborted.txt");
    expect(() => read(text)).toThrow(/out.txt, line 2: the run failed: .*division by zero/);
    expect(read(text.replace(/^pgbench: error.*/gm, ""))["success rate"]).toBe(
      "2.555555556 % higher success",
    );
  });

  test("runs with different client counts stay separate, and equal ones are repeats", () => {
    const two = readFixture("pgbench.txt");
    const metrics = read(two + two + two.replace("clients: 2", "clients: 8"));
    expect(metrics["throughput/clients=2"]).toBe("4235.583134 tx/s higher primary ×2");
    expect(metrics["throughput/clients=8"]).toBe("4235.583134 tx/s higher primary");
  });
});

describe("wrk", () => {
  const text = readFixture("wrk.txt");

  test("brings latencies to one unit and counts error responses", () => {
    expect(read(text)).toEqual({
      throughput: "38698.99 req/s higher primary",
      "latency mean": "0.15874 ms lower secondary",
      "latency p50": "0.04 ms lower secondary",
      "latency p90": "0.192 ms lower secondary",
      "latency p99": "2.51 ms lower secondary",
      "success rate": "74.99871181 % higher success",
    });
  });

  test("counts socket errors as failures", () => {
    const broken = text.replace(/Non-2xx.*/, "Socket errors: connect 0, read 38000, write 800, timeout 14");
    expect(read(broken)["success rate"]).toBe("50 % higher success");
  });

  test("wrk2 holds the rate fixed, so its latency gates", () => {
    const wrk2 = text.replace("  Thread Stats", "  Thread calibration: mean lat.: 1.1ms\n  Thread Stats");
    expect(read(wrk2)["latency mean"]).toBe("0.15874 ms lower primary");
  });

  test("paths tell runs apart, and ports do not", () => {
    expect(read(text + text.replace("47312", "47313")).throughput).toMatch(/×2$/);
    expect(read(text + text.replace("/some", "/other"))).toHaveProperty(["throughput/path=/other"]);
  });

  test("a run in which every request failed, or none was made, is an error", () => {
    expect(() => read(readFixture("wrk-all-failed.txt"))).toThrow("all 41443 requests failed");
    expect(() => read(text.replace("38814 requests", "0 requests"))).toThrow("made no requests");
  });
});

describe("sysbench", () => {
  test("reads each of its tests", () => {
    expect(read(readFixture("sysbench-cpu.txt")).throughput).toBe("5001.65 events/s higher primary");
    expect(read(readFixture("sysbench-memory.txt")).transferred).toBe("7353.4 MiB/s higher secondary");
    expect(read(readFixture("sysbench-fileio.txt"))).toMatchObject({
      throughput: "146383.1701 events/s higher primary",
      written: "896.14 MiB/s higher secondary",
    });
    expect(read(readFixture("sysbench-oltp.txt"))).toEqual({
      throughput: "495 tx/s higher primary",
      queries: "9975 queries/s higher secondary",
      "success rate": "99 % higher success",
      "latency mean": "8.07 ms lower secondary",
      "latency p95": "11.04 ms lower secondary",
    });
  });

  test("keeps different tests apart", () => {
    const metrics = read(readFixture("sysbench-cpu.txt") + readFixture("sysbench-memory.txt"));
    expect(metrics["throughput/primes=10000"]).toBe("5001.65 events/s higher primary");
    expect(metrics["throughput/block=1KiB/operation=write"]).toBe("7529879.37 events/s higher primary");
  });

  test("a fatal or empty run is an error", () => {
    const text = readFixture("sysbench-cpu.txt");
    expect(() => read(`${text}FATAL: lost the server\n`)).toThrow("lost the server");
    expect(() => read(text.replace(" 5008\n", " 0\n"))).toThrow("completed no events");
  });
});

describe("redis-benchmark", () => {
  test.each([
    ["redis.csv", "111111.12", "0.231"],
    ["redis-quiet.txt", "105263.16", "0.223"],
    ["redis.txt", "99999.99", "0.239"],
    ["valkey-quiet.txt", "80000", "0.407"],
  ])("reads %s, without its progress lines", (name, rate, p50) => {
    expect(read(readFixture(name))).toMatchObject({
      SET: `${rate} req/s higher primary`,
      "SET latency p50": `${p50} ms lower secondary`,
    });
  });

  test("reads a custom command that holds quotes and commas", () => {
    expect(Object.keys(read('"test","rps"\n"SET k {"a":"b","c":1}","10.00"\n'))).toEqual([
      'SET k {"a":"b","c":1}',
    ]);
  });

  test("a server error, a header alone and a run too short to time are errors", () => {
    expect(() => read(`${readFixture("redis.csv")}Error from server: OOM\n`)).toThrow("OOM");
    expect(() => read('"test","rps"\n')).toThrow("found no redis-benchmark results");
    expect(() => read('"test","rps"\n"SET","inf"\n')).toThrow('"inf" is not a finite number');
  });
});

describe("YCSB", () => {
  const text = readFixture("ycsb.txt");

  test("has a success rate for each operation, and omits clean-up and the latency of failures", () => {
    expect(read(text)).toEqual({
      throughput: "15000 ops/s higher primary",
      "READ latency mean": "410.5 us lower primary",
      "READ latency p99": "1900 us lower secondary",
      "UPDATE latency mean": "620.25 us lower primary",
      "READ success rate": "100 % higher success",
      "UPDATE success rate": "90 % higher success",
    });
  });

  test("reads that find nothing are an error", () => {
    expect(() => read(text.replace("OK, 20000", "NOT_FOUND, 20000"))).toThrow(
      "all 20000 READ operations failed",
    );
  });

  test("the load phase is not a repeat of the run phase", () => {
    const load = "[OVERALL], RunTime(ms), 1\n[OVERALL], Throughput(ops/sec), 7\n[INSERT], Return=OK, 7\n";
    expect(read(load + text)).toMatchObject({
      "throughput/operations=INSERT": "7 ops/s higher primary",
      "throughput/operations=READ+UPDATE": "15000 ops/s higher primary",
    });
  });
});

describe("k6", () => {
  test.each([
    ["k6-export.json", "0.071973", "7227.019658"],
    ["k6-summary.json", "0.0685375", "7752.686209"],
  ])("reads %s", (name, median, rate) => {
    const gating = Object.entries(read(readFixture(name))).filter(
      ([, metric]) => !metric.endsWith("secondary"),
    );
    expect(Object.fromEntries(gating)).toEqual({
      iterations: `${rate} iterations/s higher primary`,
      "http_req_duration med": `${median} ms lower primary`,
      "success rate": "75 % higher success",
      "checks success rate": "75 % higher success",
    });
  });

  test("guesses no direction for a custom metric", () => {
    expect(read(readFixture("k6-export.json"))["queue_length med"]).toBe("3 unknown secondary");
  });

  test("a run in which every request failed, or nothing ran, is an error", () => {
    const failed = editFixture("k6-export.json", ({ metrics }) =>
      Object.assign(metrics.http_req_failed, { fails: 0 }),
    );
    expect(() => read(failed)).toThrow("all 10 requests failed");
    expect(() => read(editFixture("k6-export.json", ({ metrics }) => delete metrics.iterations))).toThrow(
      "no iterations",
    );
  });
});

describe("fio", () => {
  test("adds up a job's clones, and gives latency in microseconds", () => {
    expect(read(readFixture("fio.json"))).toMatchObject({
      "mixed read": "29166.66667 IOPS higher primary",
      "mixed read latency p99": "230.4 µs lower secondary",
      "mixed write bandwidth": "125111 KiB/s higher secondary",
      "mixed success rate": "100 % higher success",
    });
  });

  test("a job's error is an error, unless fio was told to go on and count them", () => {
    const createFailedFioReport = (more) =>
      editFixture("fio.json", ({ jobs }) => Object.assign(jobs[1], { error: 5, ...more }));
    expect(() => read(createFailedFioReport({}))).toThrow("fio reports error 5");
    expect(
      Number.parseFloat(read(createFailedFioReport({ total_err: 512 }))["mixed success rate"]),
    ).toBeCloseTo(50, 0);
  });
});

describe("iperf3", () => {
  test("gates on what arrived, and counts lost datagrams", () => {
    expect(read(readFixture("iperf3-tcp.json")).throughput).toBe("100647595 bit/s higher primary");
    expect(
      read(editFixture("iperf3-udp.json", ({ end }) => Object.assign(end.sum, { lost_packets: 1 }))),
    ).toEqual({
      throughput: "1048233.228 bit/s higher primary",
      jitter: "0.02484936523 ms lower secondary",
      "success rate": "75 % higher success",
    });
  });

  test("a rejected connection is an error", () => {
    expect(() => read(readFixture("iperf3-refused.json"))).toThrow("Connection refused");
  });
});

test("DSI's latencies are lower-is-better, negated or not, and its canaries do not gate", () => {
  expect(read(readFixture("dsi.json"))).toEqual({
    "insert/threads=8": "5100 ops/s higher primary ×2",
    "insert/threads=8 99th_read_latency_us": "900 us lower secondary",
    "insert/threads=16": "9000 ops/s higher primary",
    "lookup_ms/threads=1": "0.4 ms lower primary",
    "fio_latency_test_read_clat_mean/threads=1": "610 µs lower secondary",
  });
});

test("Evergreen's rollups have their units and directions, and its errors give a success rate", () => {
  expect(read(readFixture("evergreen.json"))).toEqual({
    "insert/threads=8 OperationThroughput": "5100 ops/s higher primary",
    "insert/threads=8 Latency50thPercentile": "7000 ns lower primary",
    "insert/threads=8 Latency99thPercentile": "91000 ns lower secondary",
    "insert/threads=8 ErrorRate": "2 errors/s lower secondary",
    "insert/threads=8 OperationsTotal": "1000 unknown secondary",
    "insert/threads=8 ErrorsTotal": "20 lower secondary",
    "insert/threads=8 success rate": "98 % higher success",
    "insert/threads=8/index fill": "0.8 ratio higher primary",
  });
});

test.each([
  ["pgbench.txt", "tps ="],
  ["wrk.txt", "Requests/sec"],
  ["sysbench-cpu.txt", "General statistics"],
  ["redis.txt", "Summary"],
  ["ycsb.txt", "[READ], Return"],
])("%s is an error when it stops before %j", (name, end) => {
  const text = readFixture(name);
  expect(() => read(text.slice(0, text.indexOf(end)))).toThrow("failed or its output is truncated");
});

test("fio's reports under --status-interval are no samples, and a second run is one", () => {
  const formatFioReport = (timestamp_ms: number, runtime: number, iops: number) =>
    JSON.stringify({
      "fio version": "fio-3.40",
      timestamp_ms,
      jobs: [{ jobname: "a", groupid: 0, error: 0, read: { iops, bw: 1, runtime } }],
    });
  const first = [
    formatFioReport(1200, 1000, 900),
    formatFioReport(2200, 2000, 500),
    formatFioReport(2700, 2500, 100),
  ];
  expect(read([...first, formatFioReport(5400, 2500, 102)].join("\n"))["a read"]).toBe(
    "101 IOPS higher primary ×2",
  );
});

test("k6's latency gates even where the summary has only percentiles", () => {
  const metrics = { iterations: { count: 5, rate: 1 }, http_req_duration: { "p(99)": 9, "p(95)": 5 } };
  expect(read(JSON.stringify({ metrics }))).toMatchObject({
    "http_req_duration p(95)": "5 ms lower primary",
    "http_req_duration p(99)": "9 ms lower secondary",
  });
});
