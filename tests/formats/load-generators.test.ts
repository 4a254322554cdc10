import { expect, test } from "vitest";
import { read, readFixture, readMetrics } from "./support.ts";

const editJson = (name: string, changes: object) =>
  JSON.stringify({ ...JSON.parse(readFixture(name)), ...changes });

test.each([
  ["oha.json", "502 req/s", "4 ms lower primary", "90"],
  ["hey.txt", "241.6628 req/s", "8 ms lower primary", "86"],
  ["vegeta.json", "34.8290102 req/s", "1.837686 ms lower primary", "85"],
  ["autocannon.json", "365.6862745 req/s", "26.98 ms lower secondary", "86.11825193"],
  ["locust_stats.csv", "257.9997 req/s", "7.524574344 ms lower primary", "94.05204461"],
  ["memtier.json", "15933.72 req/s", "0.122 ms lower secondary", "50"],
])("%s gives throughput, latency and a success rate", (name, throughput, latency, successRate) => {
  expect(read(readFixture(name))).toMatchObject({
    throughput: `${throughput} higher primary`,
    "latency mean": latency,
    "success rate": `${successRate} % higher success`,
  });
});

test.each([
  ["oha", editJson("oha.json", { statusCodeDistribution: { 500: 980 } })],
  ["hey", readFixture("hey.txt").replace("[200]", "[404]")],
  ["vegeta", readFixture("vegeta-all-failed.json")],
  ["autocannon", editJson("autocannon.json", { mismatches: 335 })],
  ["Locust", readFixture("locust_stats.csv").replace("538,32", "538,538")],
  ["memtier_benchmark", readFixture("memtier.json").replace('"Errors": 100', '"Errors": 200')],
])("%s: a run in which every request failed is an error", (_tool, text) => {
  expect(() => read(text)).toThrow(/all \d+ requests failed/);
});

test("latency gates under a rate limit of autocannon or memtier_benchmark", () => {
  expect(read(editJson("autocannon.json", { connections: 100 }))["latency mean"]).toMatch(/primary$/);
  const limited = readFixture("memtier.json").replace('"rate_limit": 0', '"rate_limit": 100');
  expect(read(limited)["latency mean"]).toMatch(/primary$/);
});

test("vegeta's interim reports are not samples", () => {
  expect(read(readFixture("vegeta-every.txt"))["latency mean"]).toBe("1.468675 ms lower primary");
});

test("vegeta's raw results agree with its report of the same attack, and a second attack is a repeat", () => {
  const text = readFixture("vegeta-results.jsonl");
  const getValues = (output: string) =>
    Object.fromEntries(readMetrics(output).map(({ name, value }) => [name, value]));
  const [actual, expected] = [getValues(text), getValues(readFixture("vegeta.json"))];
  for (const name of ["throughput", "latency mean", "latency p99", "success rate"])
    expect(actual[name] / expected[name]).toBeCloseTo(1, 2);
  expect(read(text + text)["success rate"]).toBe("85 % higher success ×2");
});

test("memtier_benchmark: error replies come from the report or the log, and a report with neither is refused", () => {
  const text = readFixture("memtier-logged-errors.txt");
  expect(read(text)["success rate"]).toBe("80 % higher success");
  expect(read(text + text)["success rate"]).toBe("80 % higher success ×2");
  expect(() => read(text.slice(text.indexOf("{")))).toThrow("--retry-on-error --max-retries 0");
  const retried = readFixture("memtier.json").replace('"Retry Attempts": 0', '"Retry Attempts": 200');
  expect(read(retried)["success rate"]).toBe("25 % higher success");
});

test("memtier_benchmark: the best and worst of several runs are not samples", () => {
  expect(read(readFixture("memtier-runs.json")).throughput).toBe("9895.57 req/s higher primary");
});

test("a Locust request name may contain commas and quotes", () => {
  const text = readFixture("locust_stats.csv").replace("/flaky", '"/a,""b"""');
  expect(read(text)['POST /a,"b" latency mean']).toBe("7.884633086 ms lower primary");
});

test("db_bench: repetitions are repeats, warm-ups are skipped, and a benchmark listed twice is two metrics", () => {
  const text = readFixture("db-bench.txt");
  expect(read(text)).toMatchObject({
    "readrandom/occurrence=1": "195255 ops/s higher primary",
    "readrandom/occurrence=2": "113139 ops/s higher primary ×2",
    "seekrandom success rate": "100 % higher success",
    compact: "50558 µs/op lower primary",
  });
  const warmUp = "Warming up benchmark by running 1 times\nreadrandom : 99.0 micros/op 10101 ops/sec\n";
  expect(read(text.replace("Running benchmark", `${warmUp}$&`))).toEqual(read(text));
});

test("k6's machine-readable summary gives the metrics of the older one", () => {
  expect(read(readFixture("k6-machine-readable.json"))).toEqual({
    iterations: "200 iterations/s higher primary",
    "http_req_duration med": "4 ms lower primary",
    "http_req_duration p(95)": "7 ms lower secondary",
    "success rate": "99 % higher success",
    "checks success rate": "95 % higher success",
  });
});
