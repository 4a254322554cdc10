package org.openjdk.jmh.runner;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.TimeValue;

/**
 * Replaces JMH's fixed schedule: it warms up until the JIT compiler is idle, and then measures short iterations, which
 * are the turns of agent/platform/linux/turns.ts. Prints the score, its unit and whether the warm-up ended in time.
 */
final class SteadyStateRunner extends Runner {
  private static final double MIN_ITERATION_MS = 5;
  /** The first touch of new heap pages can triple an iteration's time, which a long run would pay only once. */
  private static final double MAX_NEW_PAGES_PER_MS = 10;
  /** Memory that still grows after this much measuring is part of the benchmark's cost. */
  private static final double MAX_SKIPPED_MS = 2000;
  /** The warm-up compares windows of iterations that last at least this long. */
  private static final double WINDOW_MS = 100;
  private static final int MIN_WINDOW_COUNT = 3;
  private static final double MAX_WARMUP_MS = 10_000;
  /** The JIT compiler counts as active while its threads use a larger fraction of a window. */
  private static final double MAX_COMPILATION_FRACTION = 0.1;
  /** A window is still cold if the next one's rate exceeds the best so far by a larger factor. */
  private static final double MAX_IMPROVEMENT = 1.1;
  private static final String TURNS_DIRECTORY = System.getenv("NOISEGATE_TURNS");

  private final long targetMs;
  private final PrintStream stdout;
  private BenchmarkParams benchmark;
  private BenchmarkHandler handler;
  private Method runIteration;
  private PrintStream requests;
  private BufferedReader replies;
  private boolean hasRun;
  /** The shortest time that an iteration has taken outside its timed calls, as in `@Setup(Level.Iteration)`. */
  private double overheadMs = Double.POSITIVE_INFINITY;
  private String workerThreadId = "0";

  SteadyStateRunner(Options options, long targetMs, PrintStream stdout) {
    super(options);
    this.targetMs = targetMs;
    this.stdout = stdout;
  }

  /** In a profiled trial, records that the timed region ran from `startMs` until this call. */
  static void writeTimedRegion(long startMs, long iterationCount) throws IOException {
    String path = System.getenv("NOISEGATE_REGION");
    if (path == null) return;
    try (PrintStream file = new PrintStream(path)) {
      file.print("{\"start\":" + startMs + ",\"end\":" + System.currentTimeMillis());
      file.print(",\"iterationCount\":" + iterationCount + "}");
    }
  }

  @Override
  protected void runBenchmark(BenchmarkParams benchmark, BenchmarkHandler handler, IterationResultAcceptor acceptor) {
    this.benchmark = benchmark;
    this.handler = handler;
    for (Method method : BenchmarkHandler.class.getMethods()) {
      if (method.getName().equals("runIteration")) runIteration = method;
    }
    try {
      measure(warmUp());
    } catch (InvocationTargetException error) {
      throw new BenchmarkException(error.getCause());
    } catch (IOException | ReflectiveOperationException error) {
      throw new BenchmarkException(error);
    }
  }

  /** Returns false if the benchmark was still getting faster or being compiled after MAX_WARMUP_MS. */
  private boolean warmUp() throws IOException, ReflectiveOperationException {
    double startMs = readClockMs();
    double bestRate = 0;
    Map<String, Double> cpuBefore = readThreadCpuMs();
    for (int windowCount = 1; ; windowCount++) {
      double windowStartMs = readClockMs();
      double rateSum = 0;
      int iterationCount = 0;
      for (; readClockMs() - windowStartMs < WINDOW_MS; iterationCount++) {
        rateSum += getRate(runIteration(IterationType.WARMUP, false));
      }
      Map<String, Double> cpuAfter = readThreadCpuMs();
      double compilationMs = 0;
      double workerMs = 0;
      for (Map.Entry<String, Double> thread : cpuAfter.entrySet()) {
        double cpuMs = thread.getValue() - cpuBefore.getOrDefault(thread.getKey(), 0.0);
        if (isCompilerThread(thread.getKey())) {
          compilationMs += cpuMs;
        } else if (cpuMs > workerMs && benchmark.getThreads() == 1) {
          workerMs = cpuMs;
          workerThreadId = thread.getKey();
        }
      }
      double rate = rateSum / iterationCount;
      boolean isSteady =
          rate <= MAX_IMPROVEMENT * bestRate
              && compilationMs <= MAX_COMPILATION_FRACTION * (readClockMs() - windowStartMs);
      boolean isOverLimit = readClockMs() - startMs > MAX_WARMUP_MS;
      if (isOverLimit || (isSteady && windowCount >= MIN_WINDOW_COUNT)) return isSteady;
      bestRate = Math.max(bestRate, rate);
      cpuBefore = cpuAfter;
    }
  }

  private void measure(boolean isSteady) throws IOException, ReflectiveOperationException {
    if (TURNS_DIRECTORY != null) {
      requests = new PrintStream(new FileOutputStream(TURNS_DIRECTORY + "/request"));
      replies = openReader(TURNS_DIRECTORY + "/reply");
      waitForTurn("probe", 0);
      waitForTurn("turn", getTimedMs(runIteration(IterationType.WARMUP, false)));
    }
    long regionStartMs = System.currentTimeMillis();
    long regionOperationCount = 0;
    double operationCount = 0;
    double totalMs = 0;
    double skippedMs = 0;
    IterationResult result = null;
    for (boolean isLast = false; !isLast; ) {
      isLast = totalMs >= targetMs;
      long residentPages = readResidentPages();
      result = runIteration(IterationType.MEASUREMENT, isLast);
      double timedMs = getTimedMs(result);
      boolean hasGrown = readResidentPages() - residentPages > MAX_NEW_PAGES_PER_MS * timedMs;
      boolean isValid = !hasGrown || skippedMs >= MAX_SKIPPED_MS;
      double factor = waitForTurn(isLast ? "end" : isValid ? "turn" : "retry", timedMs);
      regionOperationCount += result.getMetadata().getAllOps();
      if (!isValid || factor == 0) {
        skippedMs += timedMs;
      } else {
        operationCount += getRate(result) * timedMs;
        totalMs += factor * timedMs;
      }
    }
    writeTimedRegion(regionStartMs, regionOperationCount);
    double score = isThroughput() ? operationCount / totalMs : totalMs / operationCount;
    stdout.println(score + "\t" + result.getScoreUnit() + "\t" + isSteady);
  }

  /** The last iteration also runs the benchmark's `@TearDown(Level.Trial)`. */
  private IterationResult runIteration(IterationType type, boolean isLast) throws ReflectiveOperationException {
    double durationMs = hasRun && overheadMs > WINDOW_MS ? WINDOW_MS : MIN_ITERATION_MS;
    IterationParams iteration = new IterationParams(type, 1, TimeValue.milliseconds((long) durationMs), 1);
    double startMs = readClockMs();
    // JMH 1.36 added the parameter for the first iteration.
    Object[] args =
        runIteration.getParameterCount() == 4
            ? new Object[] {benchmark, iteration, !hasRun, isLast}
            : new Object[] {benchmark, iteration, isLast};
    IterationResult result = (IterationResult) runIteration.invoke(handler, args);
    overheadMs = Math.min(overheadMs, readClockMs() - startMs - getTimedMs(result));
    hasRun = true;
    return result;
  }

  private double waitForTurn(String kind, double timedMs) throws IOException {
    if (requests == null) return 1;
    requests.print(kind + " " + workerThreadId + " " + timedMs + "\n");
    requests.flush();
    return Double.parseDouble(replies.readLine());
  }

  private boolean isThroughput() {
    return benchmark.getMode() == Mode.Throughput;
  }

  /** Operations per unit of the benchmark's time unit. */
  private double getRate(IterationResult result) {
    double score = result.getPrimaryResult().getScore();
    return isThroughput() ? score : 1 / score;
  }

  /** The duration of an iteration's timed calls. */
  private double getTimedMs(IterationResult result) {
    double unitMs = TimeUnit.NANOSECONDS.convert(1, benchmark.getTimeUnit()) / 1e6;
    int averagedThreadCount = isThroughput() ? 1 : benchmark.getThreads();
    return result.getMetadata().getMeasuredOps() / getRate(result) * unitMs / averagedThreadCount;
  }

  private static double readClockMs() {
    return System.nanoTime() / 1e6;
  }

  /** Maps each thread's id to its CPU time. The JVM's own counter omits a compilation until it ends. */
  private static Map<String, Double> readThreadCpuMs() {
    Map<String, Double> times = new HashMap<>();
    for (String id : new File("/proc/self/task").list()) {
      String line = readThreadFile(id, "schedstat");
      if (!line.isEmpty()) times.put(id, Long.parseLong(line.substring(0, line.indexOf(' '))) / 1e6);
    }
    return times;
  }

  private static long readResidentPages() throws IOException {
    try (BufferedReader reader = openReader("/proc/self/statm")) {
      return Long.parseLong(reader.readLine().split(" ")[1]);
    }
  }

  private static boolean isCompilerThread(String id) {
    String name = readThreadFile(id, "comm");
    return name.startsWith("C1 Comp") || name.startsWith("C2 Comp") || name.startsWith("JVMCI");
  }

  /** Returns the file's first line, or an empty string if the thread has exited. */
  private static String readThreadFile(String id, String name) {
    try (BufferedReader reader = openReader("/proc/self/task/" + id + "/" + name)) {
      String line = reader.readLine();
      return line == null ? "" : line;
    } catch (IOException error) {
      return "";
    }
  }

  private static BufferedReader openReader(String path) throws IOException {
    return new BufferedReader(new InputStreamReader(new FileInputStream(path), "UTF-8"));
  }
}
