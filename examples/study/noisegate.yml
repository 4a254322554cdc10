# From the repository's root: noisegate study --config examples/study/noisegate.yml --html study.html
budget: 5m
build: seq 600000 | rev > numbers.txt
tasks:
  sort:
    run: sort --buffer-size=1M --parallel=1 --temporary-directory="$DATA_DIR" numbers.txt > /dev/null
study:
  variants:
    disk: { dataFolder: /var/tmp }
    memory: { dataFolder: /dev/shm }
