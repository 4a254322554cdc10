"""Writes the reference that noise.test.ts holds `noisegate study --from` to.

    python tests/data/scipy_noise.py ../shared/data/noise/ec2-instances.csv > tests/data/scipy-noise.csv

The samples are from joe4dev/cwb-analysis (CC-BY-4.0; Scheuner and Leitner, IEEE CLOUD 2018).
"""

import csv
import sys
from collections import defaultdict

import numpy
import scipy

series = defaultdict(lambda: defaultdict(list))
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        series[row["series"]][row["host"]].append(float(row["value"]))

print(f"Written by scipy_noise.py with SciPy {scipy.__version__}")
print("series,range,cv,f,p")
for name, hosts in series.items():
    values = numpy.concatenate(list(hosts.values()))
    spread = numpy.ptp(values) / numpy.median(values)
    figures = [spread, scipy.stats.variation(values, ddof=1), *scipy.stats.f_oneway(*hosts.values())]
    print(name, *(f"{figure:.12e}" for figure in figures), sep=",")
