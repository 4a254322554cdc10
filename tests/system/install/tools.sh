# The benchmark tools whose output Noisegate reads, with the servers that they load.
conda_install tools postgresql redis-server k6 wrk fio hyperfine
apt_install iperf3 sysbench sqlite3
