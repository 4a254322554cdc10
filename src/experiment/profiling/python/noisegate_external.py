"""Samples a Python 3.15 process from outside, with the unwinder of `profiling.sampling`. This needs no GIL, so it sees
every thread without bias. That module's own command busy-waits, and records neither timestamps nor CPU time.

`attach_sampler` runs in the target. `sample_process` runs in a process of its own, which ends with the target.
"""

import os
import sys
import time

from noisegate_samples import SampleWriter

INTERVAL_SECONDS = 0.001
PR_SET_PTRACER = 0x59616D61
# The thread status flags THREAD_STATUS_HAS_GIL and THREAD_STATUS_ON_CPU, and the mode that reports both.
RUNNING_FLAGS = 0b11
PROFILING_MODE_ALL = 3


def attach_sampler():
    """Starts the sampler for this process. Returns whether it can read this process's memory."""
    (request_read, request_write), (reply_read, reply_write) = os.pipe(), os.pipe()
    try:
        descriptors = [(os.POSIX_SPAWN_DUP2, request_read, 0), (os.POSIX_SPAWN_DUP2, reply_write, 1)]
        descriptors.append((os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0))
        # With -E and -S, the sampler does not profile itself.
        arguments = [sys.executable, "-E", "-S", __file__, str(os.getpid())]
        os.waitpid(os.posix_spawn(sys.executable, arguments, os.environ, file_actions=descriptors), 0)
    finally:
        os.close(reply_write)
    try:
        permit_tracing(int(os.read(reply_read, 16)))
        os.write(request_write, b".")
        return os.read(reply_read, 1) == b"."
    finally:
        for descriptor in (request_read, request_write, reply_read):
            os.close(descriptor)


def permit_tracing(pid):
    """With Yama's ptrace_scope=1, only an ancestor or the process named here may read this one's memory."""
    if os.path.exists("/proc/sys/kernel/yama"):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))


def read_cpu_nanoseconds(pid, thread_id):
    with open("/proc/%d/task/%d/schedstat" % (pid, thread_id), "rb", buffering=0) as file:
        return int(file.read(80).split()[0])


def sample_process(pid):
    from _remote_debugging import RemoteUnwinder

    os.write(1, b"%d" % os.getpid())
    os.read(0, 1)
    unwinder = RemoteUnwinder(pid, all_threads=True, mode=PROFILING_MODE_ALL)
    unwinder.get_stack_trace()
    writer = SampleWriter(pid)
    cpu_times = {pid: read_cpu_nanoseconds(pid, pid)}
    pending_stacks = {}

    def sample_thread(thread):
        stacks = pending_stacks.setdefault(thread.thread_id, [])
        if thread.status & RUNNING_FLAGS and thread.frame_info:
            stacks.append([(f.funcname, f.filename, f.location and f.location.lineno) for f in thread.frame_info])
        if not stacks:
            return
        # The kernel updates a running thread's CPU time once a tick, so the stacks since then share the increase.
        cpu_time = read_cpu_nanoseconds(pid, thread.thread_id)
        elapsed = cpu_time - cpu_times.get(thread.thread_id, 0)
        if elapsed > 0:
            cpu_times[thread.thread_id] = cpu_time
            for stack in pending_stacks.pop(thread.thread_id):
                writer.write_sample(stack, elapsed / len(stacks))

    os.write(1, b".")
    # The link disappears when the process exits, even if it remains a zombie.
    while os.path.exists("/proc/%d/exe" % pid):
        time.sleep(INTERVAL_SECONDS)
        try:
            for interpreter in unwinder.get_stack_trace():
                for thread in interpreter.threads:
                    sample_thread(thread)
        except (OSError, RuntimeError, ValueError, MemoryError):
            # The stack changed while it was read, or the thread exited. The next sample gets its CPU time.
            continue


# The fork leaves the target without a child, for which its own wait() would block.
if __name__ == "__main__" and os.fork() == 0:
    sample_process(int(sys.argv[1]))
