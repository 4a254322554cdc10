/** What `init` needs from a pom.xml. It is read without Maven, so inherited and computed values are unknown. */
export interface Pom {
  readonly artifactId: string | undefined;
  /** Its own, or else its parent's. */
  readonly version: string | undefined;
  readonly parentId: string | undefined;
  /** The versions that it sets for maven-compiler-plugin. */
  readonly compilerVersions: readonly string[];
  /** Those that are built without a profile. */
  readonly modules: readonly string[];
  readonly profiles: readonly Profile[];
  readonly dependencies: readonly { artifactId: string | undefined; version: string | undefined }[];
  readonly addsTestSources: boolean;
}

export interface Profile {
  readonly id: string;
  readonly modules: readonly string[];
  /** Whether it adds JMH or benchmark sources. */
  readonly enablesBenchmarks: boolean;
  /** Whether it executes a program during the build, which is usually the whole benchmark suite. */
  readonly usesExecPlugin: boolean;
}

const JMH_ARTIFACT = /<artifactId>\s*jmh-/;
const BENCHMARK_SOURCES = /<(?:source|\w*[sS]ourceDirectory|testInclude)>[^<]*(?:jmh|bench)/i;
/** Elements whose descendants have an `artifactId` or `version` that is not the project's. */
const NESTED_ELEMENTS = /<(parent|dependencyManagement|dependencies|build|reporting|properties)>.*?<\/\1>/gs;

export function parsePom(xml: string): Pom {
  const text = xml.replace(/<!--.*?-->/gs, "");
  const defaults = text.replace(/<profiles>.*<\/profiles>/s, "");
  const coordinates = defaults.replace(/<build>.*<\/build>/s, "").replace(NESTED_ELEMENTS, "");
  const [properties = ""] = findElements(defaults, "properties");
  const [parent = ""] = findElements(defaults, "parent");
  const findValue = (element: string, tag: string): string | undefined =>
    findElements(element, tag)[0]?.replace(
      /\$\{([\w.-]+)\}/g,
      (reference, name: string) => findElements(properties, name)[0] ?? reference,
    );
  return {
    artifactId: findValue(coordinates, "artifactId"),
    version: findValue(coordinates, "version") ?? findValue(parent, "version"),
    parentId: findValue(parent, "artifactId"),
    compilerVersions: findElements(text, "plugin")
      .map((plugin) => plugin.replace(/<(configuration|dependencies)\b.*<\/\1>/gs, ""))
      .filter((plugin) => findValue(plugin, "artifactId") === "maven-compiler-plugin")
      .flatMap((plugin) => findValue(plugin, "version") ?? []),
    modules: findElements(defaults, "module"),
    profiles: findElements(text, "profile").map((profile) => ({
      id: findElements(profile.replace(/<build>.*<\/build>/s, ""), "id")[0] ?? "default",
      modules: findElements(profile, "module"),
      enablesBenchmarks: JMH_ARTIFACT.test(profile) || BENCHMARK_SOURCES.test(profile),
      usesExecPlugin: profile.includes("exec-maven-plugin"),
    })),
    dependencies: findElements(defaults, "dependency").map((dependency) => ({
      artifactId: findValue(dependency, "artifactId"),
      version: findValue(dependency, "version"),
    })),
    addsTestSources: /add-test-source|<testSourceDirectory>/.test(text),
  };
}

/** Returns the content of each element `name`. It must have no attributes, and no descendant of the same name. */
function findElements(xml: string, name: string): string[] {
  const tag = name.replaceAll(".", "\\.");
  return Array.from(xml.matchAll(new RegExp(`<${tag}>(.*?)</${tag}>`, "gs")), ([, content = ""]) =>
    content.trim(),
  );
}
