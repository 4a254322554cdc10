// A harness task expands to one task for each benchmark. A plan stores the link in `parentTask`. Only a name that
// arrives without its plan, from the command line, a directory or the history, needs `isBenchmarkTaskName`.

export function formatBenchmarkTaskName(parentTask: string, benchmark: string): string {
  return `${parentTask}[${benchmark}]`;
}

/** The inverse of `formatBenchmarkTaskName`. Undefined for a task that no harness expanded. */
export function getBenchmarkName({
  name,
  parentTask,
}: {
  name: string;
  parentTask?: string;
}): string | undefined {
  return parentTask === undefined ? undefined : name.slice(parentTask.length + 1, -1);
}

export function isBenchmarkTaskName(name: string, parentTask: string): boolean {
  return name.startsWith(`${parentTask}[`);
}
