// JMH's types for running one iteration are private to this package.
package org.openjdk.jmh.runner;

import java.io.PrintStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.format.ResultFormatFactory;
import org.openjdk.jmh.results.format.ResultFormatType;
import org.openjdk.jmh.runner.format.OutputFormatFactory;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Replaces JMH's command line, which lists no modes and splits parameter values at commas. Parameters are
 * URL-encoded queries. The project's own JDK compiles this file, so it uses nothing newer than Java 8.
 *
 * <p>Usage: {@code list PATTERN DIRECTORY}, or {@code run PATTERN MODE PARAMETERS MILLISECONDS}
 */
public final class JmhDriver {
  private static final String HINTS_OPTION = "-XX:CompileCommandFile=";

  public static void main(String[] args) throws Exception {
    PrintStream stdout = System.out;
    // The benchmark's own output goes to standard error.
    System.setOut(System.err);
    if (args[0].equals("list")) {
      listBenchmarks(args[1], Paths.get(args[2]), stdout);
    } else {
      try {
        runBenchmark(args[1], Mode.deepValueOf(args[2]), args[3], Long.parseLong(args[4]), stdout);
      } catch (RunnerException error) {
        error.printStackTrace();
        System.exit(1);
      }
    }
    stdout.flush();
    // A benchmark may leave threads that would keep the JVM alive.
    System.exit(0);
  }

  /** Prints the name, mode and parameters of each benchmark, separated by tabs. */
  private static void listBenchmarks(String pattern, Path directory, PrintStream stdout) throws Exception {
    List<String> includes = Collections.singletonList(pattern);
    for (BenchmarkListEntry entry :
        BenchmarkList.defaultList()
            .find(
                OutputFormatFactory.createFormatInstance(System.err, VerboseMode.NORMAL),
                includes,
                Collections.<String>emptyList())) {
      StringBuilder query = new StringBuilder();
      for (Map.Entry<String, String[]> parameter :
          entry.getParams().orElse(Collections.<String, String[]>emptyMap()).entrySet()) {
        for (String value : parameter.getValue()) {
          query.append('&').append(URLEncoder.encode(parameter.getKey(), "UTF-8"));
          query.append('=').append(URLEncoder.encode(value, "UTF-8"));
        }
      }
      writeForkCommand(entry, directory);
      stdout.println(entry.getUsername() + "\t" + entry.getMode().shortLabel() + "\t" + query);
    }
  }

  /** Writes NAME.command: the program and options with which JMH would fork for the benchmark, one a line. */
  private static void writeForkCommand(BenchmarkListEntry entry, Path directory) throws Exception {
    List<String> command = new ArrayList<>();
    command.add(entry.getJvm().orElse("java"));
    // A benchmark that waits for each compilation reaches its final code in about half of the CPU time.
    command.add("-Xbatch");
    command.addAll(entry.getJvmArgsPrepend().orElse(Collections.<String>emptyList()));
    command.addAll(entry.getJvmArgs().orElse(Collections.<String>emptyList()));
    command.addAll(entry.getJvmArgsAppend().orElse(Collections.<String>emptyList()));
    CompilerHints.addCompilerHints(command);
    for (int index = 0; index < command.size(); index++) {
      if (command.get(index).startsWith(HINTS_OPTION)) {
        // JMH deletes its own file on exit.
        Path hints = directory.resolve(entry.getUsername() + ".hints");
        Files.write(hints, Files.readAllBytes(Paths.get(command.get(index).substring(HINTS_OPTION.length()))));
        command.set(index, HINTS_OPTION + hints);
      }
    }
    Files.write(directory.resolve(entry.getUsername() + ".command"), command);
  }

  /** This JVM was started with the fork's options, so the benchmark runs in it. */
  private static void runBenchmark(String pattern, Mode mode, String query, long targetMs, PrintStream stdout)
      throws Exception {
    ChainedOptionsBuilder options =
        new OptionsBuilder()
            .include(pattern)
            .mode(mode)
            .forks(0)
            .warmupForks(0)
            .shouldFailOnError(true)
            // JMH's log would start another JVM to detect the blackhole mode.
            .verbosity(VerboseMode.SILENT);
    for (String pair : query.split("&")) {
      if (!pair.isEmpty()) {
        String[] parts = pair.split("=", 2);
        options.param(URLDecoder.decode(parts[0], "UTF-8"), URLDecoder.decode(parts[1], "UTF-8"));
      }
    }
    if (mode == Mode.SingleShotTime) {
      long startMs = System.currentTimeMillis();
      ResultFormatFactory.getInstance(ResultFormatType.JSON, stdout).writeOut(new Runner(options.build()).run());
      SteadyStateRunner.writeTimedRegion(startMs, 1);
    } else {
      new SteadyStateRunner(options.build(), targetMs, stdout).run();
    }
  }
}
