# Go and Google Benchmark, for the harness tests.
command -v go >/dev/null || apt_install golang-go
apt_install libbenchmark-dev g++
