"""Writes the samples of one Python process as JSON lines, to PID.TIME.samples.jsonl beside this file.

A line is a frame, {"name", "file", "line"}, or a sample, [epoch milliseconds, CPU nanoseconds, frame indices from the
leaf]. Users' projects choose the interpreter: keep the files of this directory valid for Python 3.7.
"""

import os
from time import time

DIRECTORY = os.path.dirname(__file__)
# Bound now, since a test may mock them.
open_file, write_file, close_file = os.open, os.write, os.close


def quote(text):
    """Returns a JSON string. Importing json here would remove that import from the program's own profile."""
    escaped = (c if c.isprintable() and c not in '"\\' else "\\u%04x" % min(ord(c), 0xFFFD) for c in text)
    return '"%s"' % "".join(escaped)


class SampleWriter:
    def __init__(self, pid):
        self.path = os.path.join(DIRECTORY, "%d.%d.samples.jsonl" % (pid, time() * 1e6))
        self.frame_indices = {}

    def write_sample(self, stack, nanoseconds):
        """`stack` has a (name, file, line) tuple for each frame, from the leaf."""
        lines = []
        for frame in stack:
            if frame not in self.frame_indices:
                self.frame_indices[frame] = len(self.frame_indices)
                name, file, line = frame
                path = "" if file.startswith(("<", "~")) else os.path.abspath(file)
                lines.append('{"name":%s,"file":%s,"line":%d}\n' % (quote(name), quote(path), max(0, line or 0)))
        lines.append("[%.3f,%d,%s]\n" % (time() * 1000, nanoseconds, [self.frame_indices[frame] for frame in stack]))
        # No descriptor stays open, since a daemon closes all of them. No buffer is kept, since SIGTERM would lose it.
        descriptor = open_file(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        write_file(descriptor, "".join(lines).encode())
        close_file(descriptor)
