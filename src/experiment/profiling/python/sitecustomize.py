"""Starts a sampler for each Python process. The interpreter imports this module from PYTHONPATH when it starts."""

import os
import sys

import noisegate_external
import noisegate_internal


def start_sampler():
    try:
        if sys.version_info >= (3, 15) and noisegate_external.attach_sampler():
            return
    except (ImportError, OSError, ValueError):
        # The interpreter lacks ctypes, or the sampler's process did not start.
        pass
    noisegate_internal.start_sampler()


def start_sampler_after_fork():
    # With a `preexec_fn`, subprocess runs the fork handlers in a child that is about to call exec.
    if sys._getframe(1).f_globals.get("__name__") != "subprocess":
        start_sampler()


def import_shadowed_module():
    """Imports the sitecustomize module of the project or the distribution, which this one hides."""
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, module)


os.register_at_fork(after_in_child=start_sampler_after_fork)
start_sampler()
import_shadowed_module()
