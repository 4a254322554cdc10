# Outlives an agent that is killed outright, and ends every process whose mark starts with $1.
read -r _
for _ in 1 2 3 4 5 6 7 8 9 10; do
  marked=$(grep -Els "^Max file locks +$1[0-9]{7} " /proc/[0-9]*/limits | cut -d/ -f3)
  [ -n "$marked" ] || break
  # shellcheck disable=SC2086 # one argument a process
  kill -KILL $marked 2>/dev/null
done
