#!/bin/sh
# Cargo calls this with the path of rustc and its arguments. The option takes the log2 of the alignment in bytes.
exec ${NOISEGATE_RUSTC_WRAPPER:+"$NOISEGATE_RUSTC_WRAPPER"} "$@" -Cllvm-args=-align-all-functions=6
