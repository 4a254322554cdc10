"""Samples a Python process from inside, where noisegate_external.py cannot attach.

SIGPROF samples the main thread. Python runs signal handlers on no other thread, so a sampler thread covers the rest.
It needs the GIL, which biases its samples towards the calls that release the GIL.
"""

import _signal as signal
import atexit
import os
import sys
from _thread import get_ident, start_new_thread
from itertools import chain, starmap, tee
from time import clock_gettime_ns, pthread_getcpuclockid, sleep, thread_time_ns

from noisegate_samples import SampleWriter

# The kernel rounds this up to its tick.
SIGNAL_INTERVAL_SECONDS = 0.001
THREAD_INTERVAL_SECONDS = 0.003
# The sampler thread waits this long for the GIL. The default is 5 ms.
SWITCH_INTERVAL_SECONDS = 0.0002


def list_frames(frame):
    # The interpreter handles signals and yields the GIL on entry to a function, so the time until then was the caller's.
    if frame.f_back and frame.f_lasti <= 2 * (len(frame.f_code.co_cellvars) + bool(frame.f_code.co_freevars)):
        frame = frame.f_back
    stack = []
    while frame:
        code = frame.f_code
        stack.append((getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return stack


def get_cpu_clocks():
    """Maps each thread to its CPU clock.

    pthread_getcpuclockid may crash for a thread that has exited. These iterators run no bytecode, so the GIL is held
    from the listing of the threads to the last call.
    """
    threads, arguments = tee(chain.from_iterable(starmap(sys._current_frames, [()])))
    return dict(zip(threads, map(pthread_getcpuclockid, arguments)))


def sample_other_threads(main_thread):
    writer = SampleWriter(os.getpid())
    cpu_times = {}
    while True:
        sleep(THREAD_INTERVAL_SECONDS)
        stacks = {
            thread: list_frames(frame)
            for thread, frame in sys._current_frames().items()
            if thread not in (main_thread, get_ident())
        }
        for thread, clock in get_cpu_clocks().items():
            try:
                stack, cpu_time = stacks[thread], clock_gettime_ns(clock)
            except (KeyError, OSError):
                # The thread is not sampled here, has just started, or has exited.
                continue
            if cpu_time > cpu_times.get(clock, 0):
                writer.write_sample(stack, cpu_time - cpu_times.get(clock, 0))
            cpu_times[clock] = cpu_time


def stop_timer():
    signal.setitimer(signal.ITIMER_PROF, 0)


def stop_timer_before(function):
    def wrapper(*args, **kwargs):
        stop_timer()
        return function(*args, **kwargs)

    return wrapper


def start_sampler():
    writer = SampleWriter(os.getpid())
    last_cpu_time = thread_time_ns()

    def sample_main_thread(_signal_number, frame):
        nonlocal last_cpu_time
        # A handler may interrupt another, and none runs during a long C call, whose stack then gets all of its time.
        if last_cpu_time is None or frame is None:
            return
        elapsed, last_cpu_time = thread_time_ns() - last_cpu_time, None
        try:
            writer.write_sample(list_frames(frame), elapsed)
        finally:
            last_cpu_time = thread_time_ns()

    signal.signal(signal.SIGPROF, sample_main_thread)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, SIGNAL_INTERVAL_SECONDS, SIGNAL_INTERVAL_SECONDS)
    # The timer outlives the handler at exit and in exec, and SIGPROF would then kill the process.
    atexit.register(stop_timer)
    os.execv, os.execve = stop_timer_before(os.execv), stop_timer_before(os.execve)
    sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
    # Unlike a `threading.Thread`, this thread is invisible to the program and does not delay its exit.
    start_new_thread(sample_other_threads, (get_ident(),))
