#!/bin/bash
# Installed on PATH under a compiler's name. It leaves PATH first, since ccache also searches it for the compiler.
path=":$PATH:"
path=${path//":${0%/*}:"/:}
PATH=${path:1:-1}
# The user's own -falign-functions comes later, and so takes precedence.
exec "${0##*/}" -falign-functions=64 "$@"
