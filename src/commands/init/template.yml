# A slowdown this large must not get through. `noisegate calibrate` says what a machine's noise allows.
threshold: 5%
# The maximum measurement time. A run ends once every metric is decided.
budget: 10m

# Runs once a side, in a fresh checkout that has no ignored files.
build: ""

tasks: {}
