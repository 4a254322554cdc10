"""Reads a JSON list of series, and prints Apache Otava's change points for each, at its defaults, and its time."""

import json
import sys
import time

from otava.analysis import compute_change_points

all_series = json.load(sys.stdin)
started = time.perf_counter()
indexes = [[int(point.index) for point in compute_change_points(series)[0]] for series in all_series]
json.dump({"indexes": indexes, "seconds": time.perf_counter() - started}, sys.stdout)
