import { basename, dirname, join } from "node:path";
import type { ProjectKind } from "../kind.ts";
import { combineProposals, proposeProgram } from "../program.ts";
import type { ProjectDirectory } from "../project-directory.ts";

const BUILD = "noisegate-build";
const BIN = `${BUILD}/bin`;
const GOOGLE_BENCHMARK = /^(benchmark::)?benchmark(_main)?$/;

interface Call {
  readonly command: string;
  readonly words: readonly string[];
  readonly directory: string;
}

export const cmake: ProjectKind = {
  title: "CMake",
  manifests: ["CMakeLists.txt"],
  advice: "add an executable, with its name written out, that links benchmark::benchmark",
  async propose(project) {
    const calls = await readCalls(project);
    const findCalls = (command: string): Call[] => calls.filter((call) => call.command === command);
    const getLibraries = (target: string): string[] =>
      findCalls("target_link_libraries").flatMap(({ words }) => (words[0] === target ? words.slice(1) : []));
    const executables = findCalls("add_executable")
      .map(({ words: [name = "", ...sources], directory }) => ({
        name,
        sources,
        directory,
        links: getLibraries(name),
      }))
      .filter(({ name }) => /^[\w.+-]+$/.test(name));
    const google = executables.filter(({ links }) => links.some((library) => GOOGLE_BENCHMARK.test(library)));
    const others = await Promise.all(
      executables
        .filter((one) => /bench/i.test(one.name) && !google.includes(one))
        .map(async ({ name, sources, directory, links }) => {
          const texts = await Promise.all(sources.map((file) => project.read(join(directory, file))));
          // The target may link the library through a variable or another target.
          if (texts.some((text) => text.includes("benchmark/benchmark.h")))
            return createHarnessProposal(name);
          return proposeProgram(name, `${BIN}/${name}`, [...links, ...texts].join("\n"));
        }),
    );
    const parts = [...google.map(({ name }) => createHarnessProposal(name)), ...others];
    const targets = parts.flatMap(({ tasks }) => tasks.map(({ name }) => name));
    const switches = findCalls("option").flatMap(({ words: [name = ""] }) =>
      /(BUILD|ENABLE|WITH)_BENCH\w*$|^(?!\w*(NO|DISABLE|SKIP|SYSTEM)_)\w*BENCH(MARKS?)?$/.test(name)
        ? ` -D${name}=ON`
        : [],
    );
    return combineProposals(
      [
        `cmake -B ${BUILD} -DCMAKE_BUILD_TYPE=Release -DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE="$PWD/${BIN}"${switches.join("")}`,
        `cmake --build ${BUILD} --parallel "$(nproc)" --target ${targets.join(" ")}`,
      ],
      parts,
    );
  },
};

function createHarnessProposal(name: string): ReturnType<typeof proposeProgram> {
  return { tasks: [{ name, definition: { harness: "google-benchmark", programs: `${BIN}/${name}` } }] };
}

/** Parses the commands as text. Configuring the project would be more exact, but would run its code. */
async function readCalls(project: ProjectDirectory): Promise<Call[]> {
  const lists = project.files.filter((file) => basename(file) === "CMakeLists.txt");
  const texts = await Promise.all(lists.map((file) => project.read(file)));
  return lists.flatMap((file, index) =>
    [
      ...String(texts[index])
        .replace(/#.*/g, "")
        .matchAll(/^\s*(\w+)\s*\(([^)]*)\)/gm),
    ].map(([, command = "", words = ""]) => ({
      command: command.toLowerCase(),
      words: words.split(/[\s"]+/).filter(Boolean),
      directory: dirname(file),
    })),
  );
}
