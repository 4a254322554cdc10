import { estimateSampleSeconds } from "../in-process.ts";
import type { StackFrame, StackSample, TimeWindow } from "../profiler.ts";
import { readJfrEvents } from "./jfr-file.ts";

interface JfrSymbol {
  readonly string: string;
}

interface JfrFrame {
  readonly method?: {
    readonly type: { readonly name: JfrSymbol };
    readonly name: JfrSymbol;
    readonly hidden: number;
  };
  readonly lineNumber: number;
}

interface ExecutionSample {
  readonly sampledThread?: object;
  /** From the leaf to the outermost caller. */
  readonly stackTrace?: { readonly frames: readonly JfrFrame[] };
}

/** The class file format's limit. JFR writes -1, as an unsigned number, where a method has no line table. */
const MAX_LINE_NUMBER = 0xffff;

/** Returns a recording's samples inside `window`. `findSourceFile` takes a top-level class, such as `com/acme/Store`. */
export function parseExecutionSamples(
  recording: Buffer,
  window: TimeWindow,
  findSourceFile: (className: string) => string | undefined,
): StackSample[] {
  const events = readJfrEvents(recording, "jdk.ExecutionSample").map(({ timeMs, fields }) => {
    const { sampledThread, stackTrace } = fields as ExecutionSample;
    return { timeMs, sampledThread, stackTrace };
  });
  const gapsMs = [...Map.groupBy(events, ({ sampledThread }) => sampledThread).values()].flatMap((group) =>
    group.map(({ timeMs }, index) => timeMs - (group[index - 1]?.timeMs ?? timeMs)),
  );
  const sampleSeconds = estimateSampleSeconds(gapsMs);
  const createFrames = ({ method, lineNumber }: JfrFrame): StackFrame[] => {
    // Hidden methods belong to generated lambda classes, whose names hold addresses.
    if (!method || method.hidden) return [];
    const className = method.type.name.string;
    // javac numbers lambdas through the whole class, so an unrelated edit would rename them.
    const methodName = method.name.string.replace(/^(lambda\$.+)\$\d+$/, "$1");
    const name = `${className.replaceAll("/", ".")}.${methodName}`;
    const file = findSourceFile(className.replace(/(?<=[^/])\$.*/, ""));
    return [{ name, file, line: lineNumber > 0 && lineNumber <= MAX_LINE_NUMBER ? lineNumber : undefined }];
  };
  const selected = events.filter(({ timeMs }) => timeMs >= window.start && timeMs <= window.end);
  return Array.from(
    Map.groupBy(selected, ({ stackTrace }) => stackTrace),
    ([stackTrace, group]) => ({
      frames: stackTrace?.frames.flatMap(createFrames).reverse() ?? [],
      seconds: group.length * sampleSeconds,
    }),
  ).filter(({ frames }) => frames.length > 0);
}
