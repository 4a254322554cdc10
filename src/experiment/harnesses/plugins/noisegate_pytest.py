"""A pytest plugin that runs the requested pytest-benchmark tests. plugin-harness.ts defines the protocol."""

import contextlib
import json
import os
import threading
import time

import pytest

REQUEST = json.loads(os.environ["NOISEGATE_REQUEST"])
RESULTS_PATH = os.environ["NOISEGATE_RESULTS"]
TURNS_DIRECTORY = os.environ.get("NOISEGATE_TURNS")
REGION_PATH = os.environ.get("NOISEGATE_REGION")
WORKING_DIRECTORY = os.getcwd()
IS_LISTING = "benchmarks" not in REQUEST
REQUESTED = {benchmark["name"]: benchmark for benchmark in REQUEST.get("benchmarks", [])}
# The specializing interpreter warms up within a few calls. The warm-up is this fraction of the timed calls.
WARMUP_FRACTION = 0.25
MAX_TURN_COUNT = 32 if TURNS_DIRECTORY else 1
# pytest-benchmark runs `git describe` while it declares its options, which would make every benchmark depend on the
# commit and on each tracked file. git finds no repository until the project's own code is loaded.
INHERITED_GIT_DIR = os.environ.get("GIT_DIR")
os.environ["GIT_DIR"] = os.devnull


def get_file(item):
    return os.path.relpath(item.path, WORKING_DIRECTORY)


def get_name(item):
    """Returns the node ID, with its path relative to the working directory instead of pytest's rootdir."""
    return f"{get_file(item)}::{item.nodeid.partition('::')[2]}"


def read_epoch_ms():
    # A test may mock `time.time`.
    return time.clock_gettime(time.CLOCK_REALTIME) * 1000


class Recorder:
    """Replaces the measurement loops of `BenchmarkFixture`, and appends their results to RESULTS_PATH."""

    def __init__(self):
        # Opened before any test runs, since a test may mock the file system.
        self.results = open(RESULTS_PATH, "a", buffering=1)
        self.requests = TURNS_DIRECTORY and open(os.path.join(TURNS_DIRECTORY, "request"), "w", buffering=1)
        self.replies = TURNS_DIRECTORY and open(os.path.join(TURNS_DIRECTORY, "reply"))
        self.region = REGION_PATH and open(REGION_PATH, "w", buffering=1)
        self.item = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        self.item = item

    def write_record(self, **record):
        self.results.write(json.dumps(record) + "\n")

    def write_time(self, seconds):
        name = get_name(self.item)
        if IS_LISTING:
            self.write_record(name=name, file=get_file(self.item))
        else:
            self.write_record(name=name, value=seconds * 1e9, unit="ns")

    def noisegate_wait_for_turn(self, kind, seconds):
        """Sends a request of agent/platform/linux/turns.ts, and returns its reply. Profiles omit this function by name."""
        if not TURNS_DIRECTORY:
            return 1
        self.requests.write(f"{kind} {threading.get_native_id()} {seconds * 1000}\n")
        return float(self.replies.readline())

    @contextlib.contextmanager
    def enter_timed_region(self, count_iterations):
        start = self.region and read_epoch_ms()
        yield
        if self.region:
            region = {"start": start, "end": read_epoch_ms(), "iterationCount": count_iterations()}
            self.region.write(json.dumps(region) + "\n")

    def time_turns(self, fixture, run_calls, count):
        """Returns the seconds of `count` calls."""
        # `--benchmark-timer` may select a clock that does not advance while the thread waits for a CPU.
        wall_clock_factor = int(fixture._timer in (time.perf_counter, time.monotonic, time.time))
        turn_count = min(MAX_TURN_COUNT, count)
        if TURNS_DIRECTORY:
            self.noisegate_wait_for_turn("probe", 0)
            self.noisegate_wait_for_turn("turn", wall_clock_factor * run_calls(range(count // turn_count)))
        total_seconds = 0
        with self.enter_timed_region(lambda: count):
            for index in range(turn_count):
                seconds = run_calls(range((count + index) // turn_count))
                kind = "turn" if index + 1 < turn_count else "end"
                total_seconds += seconds * self.noisegate_wait_for_turn(kind, wall_clock_factor * seconds)
        return total_seconds

    def measure_calls(self, fixture, function, args, kwargs):
        run_calls = fixture._make_runner(function, args, kwargs)
        seconds, result = run_calls(None)
        count = 1
        if not IS_LISTING:
            count = REQUESTED[get_name(self.item)].get("iterationCount")
            if count is None:
                count = calibrate_count(run_calls, seconds)
            elif warmup_count := int(count * WARMUP_FRACTION):
                run_calls(range(warmup_count))
            seconds = self.time_turns(fixture, run_calls, count)
        # A test may read `benchmark.stats` after the call.
        fixture._make_stats(count).update(seconds)
        self.write_time(seconds / count)
        return result

    def measure_pedantic(self, fixture, run_pedantic):
        """Keeps the test's own rounds and iterations, since its target may not be repeatable. Each round is a turn."""
        make_runner = fixture._make_runner
        kinds = iter(["probe"])

        def make_runner_in_turn(*args):
            self.noisegate_wait_for_turn(next(kinds, "turn"), 0)
            return make_runner(*args)

        fixture._make_runner = make_runner_in_turn
        with self.enter_timed_region(lambda: fixture.stats.stats.rounds * fixture.stats.iterations):
            result = run_pedantic()
        self.noisegate_wait_for_turn("end", 0)
        self.write_time(fixture.stats.stats.mean)
        return result


def calibrate_count(run_calls, seconds):
    """Returns the number of calls that take about REQUEST["seconds"], given the `seconds` of one call."""
    count = 1
    while seconds < REQUEST["seconds"] / 4:
        count *= 2
        seconds = run_calls(range(count))
    return max(1, round(count * REQUEST["seconds"] / seconds))


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config):
    del os.environ["GIT_DIR"]
    if INHERITED_GIT_DIR is not None:
        os.environ["GIT_DIR"] = INHERITED_GIT_DIR
    # pytest-cov would slow the code, and fail a partial run on `fail_under`.
    early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config):
    # pytest-xdist disables pytest-benchmark.
    config.option.numprocesses = 0
    config.option.dist = "no"
    yield


def pytest_configure(config):
    from pytest_benchmark.fixture import BenchmarkFixture

    recorder = Recorder()
    config.pluginmanager.register(recorder)
    config.add_cleanup(recorder.results.close)
    for file in filter(None, [recorder.requests, recorder.replies, recorder.region]):
        config.add_cleanup(file.close)
    run_pedantic = BenchmarkFixture._raw_pedantic

    def replace_raw(fixture, function, /, *args, **kwargs):
        return recorder.measure_calls(fixture, function, args, kwargs)

    def replace_raw_pedantic(fixture, *args, **kwargs):
        return recorder.measure_pedantic(fixture, lambda: run_pedantic(fixture, *args, **kwargs))

    BenchmarkFixture._raw = replace_raw
    BenchmarkFixture._raw_pedantic = replace_raw_pedantic
    if not IS_LISTING:
        # The command's own paths have already determined the rootdir and the config file.
        config.args = sorted({benchmark["file"] for benchmark in REQUESTED.values()})


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(items):
    yield
    benchmarks = [item for item in items if "benchmark" in getattr(item, "fixturenames", ())]
    if IS_LISTING:
        items[:] = benchmarks
    else:
        # Both sides run in the order of the request, also if another plugin shuffles the tests.
        items_by_name = {get_name(item): item for item in benchmarks}
        items[:] = [items_by_name[name] for name in REQUESTED if name in items_by_name]


def pytest_sessionfinish(session):
    if IS_LISTING and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.OK
