# The real benchstat, which the accuracy benchmark's copy of its rule is checked against. Needs Go.
[ -x "$TOOLS/benchstat/bin/benchstat" ] && exit
GOBIN=$(realpath -m "$TOOLS/benchstat/bin") go install golang.org/x/perf/cmd/benchstat@v0.0.0-20260929162123-406019bb8b68
