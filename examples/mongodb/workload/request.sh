# shellcheck shell=bash
# Sourced with a step's name: has generator.mjs run that step, and prints its reply.
exec 3<>"/dev/tcp/$GENERATOR_HOST/$GENERATOR_PORT"
echo "$1 $THREADS $DOCUMENTS $DURATION ${BURST_INDEX-} ${BURST_COUNT-}" >&3
# Unlike cat, it fails on an empty reply.
grep . <&3
