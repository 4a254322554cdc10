import { describe, expect, test } from "vitest";
import { CPU, createBareMetalHost, createFakeHost, getSettingStates, THP } from "../fake-host.ts";

const listOnlineCpus = (host) =>
  [1, 2, 3, 4, 5, 6, 7].filter((cpu) => host.read(`${CPU}/cpu${cpu}/online`) === "1");
const readDisabledStates = (host) =>
  [0, 1, 2, 3].map((state) => host.read(`${CPU}/cpu7/cpuidle/state${state}/disable`)).join("");
const tuneOnly = (host, name, value = true) =>
  host.tune({ [name]: value }, { only: [name] }).then((report) => report.knobs[0]);

describe("topology", () => {
  test("siblings go offline one by one on a kernel with no SMT switch", async () => {
    const host = createBareMetalHost({ [`${CPU}/smt/control`]: "notimplemented" });
    expect((await tuneOnly(host, "noSmt")).state).toBe("applied");
    expect(listOnlineCpus(host)).toEqual([1, 2, 3]);
  });

  test("a CPU that was offline is offline again after SMT comes back", async () => {
    const host = createBareMetalHost({ [`${CPU}/cpu3/online`]: 0 });
    await tuneOnly(host, "noSmt");
    host.write({ [`${CPU}/cpu3/online`]: 1 });
    await host.restore();
    expect([host.read(`${CPU}/smt/control`), host.read(`${CPU}/cpu3/online`)]).toEqual(["on", "0"]);
  });

  test("only the first socket stays online", async () => {
    const host = createBareMetalHost();
    await tuneOnly(host, "oneSocket");
    expect(listOnlineCpus(host)).toEqual([1, 4, 5]);
  });

  test("a guest with a socket for each CPU keeps its CPUs", async () => {
    const ids = [0, 1, 2, 3, 4, 5, 6, 7].map((cpu) => [`${CPU}/cpu${cpu}/topology/physical_package_id`, cpu]);
    const host = createBareMetalHost(Object.fromEntries(ids));
    expect((await tuneOnly(host, "oneSocket")).state).toBe("unsupported");
    expect(listOnlineCpus(host)).toHaveLength(7);
  });
});

describe("idle states", () => {
  test("shallowCStates keeps C1, and the equivalent of idle=poll keeps only polling", async () => {
    const host = createBareMetalHost();
    await tuneOnly(host, "shallowCStates");
    expect(readDisabledStates(host)).toBe("0011");
    await tuneOnly(host, "idlePoll");
    expect(readDisabledStates(host)).toBe("0111");
  });

  test("turning shallowCStates off does not weaken idlePoll", async () => {
    const host = createBareMetalHost();
    await host.tune({}, { only: ["shallowCStates", "idlePoll"] });
    await tuneOnly(host, "shallowCStates", false);
    expect(readDisabledStates(host)).toBe("0111");
  });

  test("on Graviton the boot loader is unchanged, and missing CPU controls are unsupported", async () => {
    const host = createFakeHost(
      {
        "/proc/cpuinfo": "processor\t: 0\nCPU part\t: 0xd40",
        [`${CPU}/smt/control`]: "notimplemented",
        [`${CPU}/cpu0/topology/thread_siblings_list`]: 0,
        [`${CPU}/cpu0/cpuidle/state0/name`]: "WFI",
      },
      ["grubby"],
    );
    const report = await host.tune();
    expect(report.outcome).toBe("done");
    expect(getSettingStates(report)).toMatchObject({
      noSmt: "applied",
      idlePoll: "unsupported",
      fixedFrequency: "unsupported",
      noTurbo: "unsupported",
    });
    expect(host.calls()).toEqual([]);
  });
});

describe("frequency", () => {
  test.each([
    ["intel_pstate", { "cpufreq/base_frequency": 2_900_000 }, "2900000"],
    ["acpi-cpufreq", { "cpufreq/scaling_available_frequencies": "2901000 2900000 1200000 " }, "2900000"],
    ["amd-pstate", { "acpi_cppc/nominal_freq": 2650 }, "2650000"],
    ["a driver that names no base", {}, "3700000"],
  ])("both limits are pinned to the base frequency under %s", async (_, own, kilohertz) => {
    const files = {
      "cpufreq/scaling_governor": "schedutil",
      "cpufreq/scaling_min_freq": 400_000,
      "cpufreq/scaling_max_freq": 3_700_000,
      "cpufreq/cpuinfo_max_freq": 3_700_000,
      ...own,
    };
    const host = createFakeHost(
      Object.fromEntries(Object.entries(files).map(([path, text]) => [`${CPU}/cpu0/${path}`, text])),
    );
    expect((await tuneOnly(host, "fixedFrequency")).state).toBe("applied");
    const readScalingFile = (name) => host.read(`${CPU}/cpu0/cpufreq/scaling_${name}`);
    expect(["governor", "min_freq", "max_freq"].map(readScalingFile)).toEqual([
      "performance",
      kilohertz,
      kilohertz,
    ]);
  });

  test.each([
    ["intel_pstate/no_turbo", 0, "1"],
    ["cpufreq/boost", 1, "0"],
  ])("turbo goes off through %s", async (file, before, after) => {
    const host = createFakeHost({ [`${CPU}/${file}`]: before });
    await tuneOnly(host, "noTurbo");
    expect(host.read(`${CPU}/${file}`)).toBe(after);
  });
});

describe("the system", () => {
  test("huge pages take the mode that the profile names", async () => {
    const host = createBareMetalHost();
    await tuneOnly(host, "hugePages", { mode: "madvise" });
    expect([host.read(`${THP}/enabled`), host.read(`${THP}/defrag`)]).toEqual(["madvise", "defer+madvise"]);
  });

  test("timers and cron stop, but not updates, kept units, other services or Noisegate's power-off timer", async () => {
    const host = createBareMetalHost({ "/etc/systemd/system/timers.target.wants/uninstalled.timer": "" });
    expect((await tuneOnly(host, "noTimers", { keep: ["logrotate"] })).state).toBe("applied");
    await host.restore();
    expect(host.calls()).toEqual(
      ["stop", "mask --runtime", "unmask --runtime", "start --no-block"].map(
        (verb) => `systemctl ${verb} -- fstrim.timer cron.service`,
      ),
    );
  });

  test("a timer that an enabled service depends on is stopped", async () => {
    const host = createBareMetalHost({
      "/etc/systemd/system/multi-user.target.wants/sysstat.service": "",
      "/etc/systemd/system/sysstat.service.wants/sysstat-collect.timer": "",
      "/lib/systemd/system/sysstat-collect.timer": "[Unit]",
    });
    await tuneOnly(host, "noTimers");
    expect(host.calls()[0].split(" ")).toContain("sysstat-collect.timer");
  });

  test("an active timer with no .wants link stops and is restored, unless it is transient", async () => {
    const timer = "refresh-policy-routes@ens5.timer";
    const host = createBareMetalHost({
      "/active-timers": `${timer}\nrun-r1.timer`,
      "/usr/lib/systemd/system/refresh-policy-routes@.timer": "[Unit]",
      "/run/systemd/transient/run-r1.timer": "[Unit]",
    });
    expect((await tuneOnly(host, "noTimers", { keep: ["fstrim", "logrotate", "cron"] })).state).toBe(
      "applied",
    );
    await host.restore();
    expect(host.calls()).toEqual(
      ["stop", "mask --runtime", "unmask --runtime", "start --no-block"].map(
        (verb) => `systemctl ${verb} -- ${timer}`,
      ),
    );
  });

  test("noUpdates stops the update timers", async () => {
    const host = createBareMetalHost();
    await tuneOnly(host, "noUpdates");
    expect(host.calls()[0]).toBe("systemctl stop -- apt-daily.timer");
  });

  test("file limits reach logins and services without lowering the hard limit", async () => {
    const host = createBareMetalHost();
    await tuneOnly(host, "fileLimits");
    expect(host.read("/etc/security/limits.d/99-noisegate.conf")).toContain("root soft nofile 65535");
    expect(host.read("/etc/systemd/system.conf.d/99-noisegate.conf")).toContain("NOFILE=65535:524288");
    expect(host.calls()).toEqual(["systemctl daemon-reload"]);
  });
});
