# Runs one of the user's commands. $2 marks its processes, $3 is the command, and descriptor 3 is the agent.
# If $1 is `repeat`, it then reads the next mark and command from the agent.

# Survive a `kill 0` in the command, to report its exit status. The subshell does not inherit this trap.
trap : TERM
# Keep this shell's own messages, such as "Terminated", out of the log.
exec 4>&2 2>/dev/null
while :; do
  # Linux ignores the limit on file locks, but every descendant inherits it and /proc shows it. That finds
  # the processes that leave the group or lose their parent, with no privilege and no trace in the environment.
  ulimit -S -x "$2"
  # Use exec for a single program: another fork and exit would add a millisecond to its time.
  lone=$'^ *([[:alnum:]_./+-]+)( [^;&|()`\n]*)?\n?$'
  if [[ $3 =~ $lone && $(type -t -- "${BASH_REMATCH[1]}") = file ]]; then set -- "$1" "$2" "exec $3"; fi
  unset lone
  (
    exec 2>&4 4>&-
    # Block until the agent releases the start barrier, so that the shell's start-up is not timed.
    echo "$BASHPID" >&3
    read -r _ <&3 || exit
    exec 3>&-
    # A program that crashes early in a pipeline must not look fast.
    set -eo pipefail
    eval "set --; $3"
  )
  {
    echo "$?"
    times
  } >&3
  [[ $1 = repeat ]] && read -r -d '' <&3 || exit
  set -- "$1" "$REPLY"
  read -r -d '' <&3 || exit
  set -- "$@" "$REPLY"
done
