import { formatShellCommand } from "../../util/escape.ts";
import type { Harness } from "./harness.ts";
import {
  findTaskFiles,
  getTaskPaths,
  listPluginBenchmarks,
  PLUGIN_DIRECTORY,
  writePlugins,
} from "./plugin-harness.ts";
import plugin from "./plugins/noisegate_pytest.py?raw";

const DEFAULT_COMMAND = "python3 -m pytest";
/** The last two override `--benchmark-disable` and `--benchmark-skip`, which projects put in `addopts`. */
const FLAGS = ["-p", "noisegate_pytest", "--quiet", "--benchmark-enable", "--benchmark-only"];

export const pytestBenchmarkHarness: Harness = {
  format: "json",
  getPaths: getTaskPaths,
  async prepare(task, checkout) {
    const files = findTaskFiles(task, checkout);
    if (!files) return [];
    await writePlugins(task, checkout, { "noisegate_pytest.py": plugin });
    const selection = task.bench === undefined ? [] : ["-k", task.bench];
    const args = formatShellCommand([...FLAGS, ...selection, ...files.map((file) => `./${file}`)]);
    // Without cached bytecode, every trial would compile the modules that it imports.
    const environment = `unset PYTHONDONTWRITEBYTECODE; export PYTHONPATH="\${PYTHONPATH:+$PYTHONPATH:}$PWD/${PLUGIN_DIRECTORY}"`;
    return listPluginBenchmarks(
      task,
      checkout,
      `${environment}; ${task.command?.trim() ?? DEFAULT_COMMAND} ${args}`,
    );
  },
};
