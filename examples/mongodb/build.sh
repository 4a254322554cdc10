#!/usr/bin/env bash
# Replaces a compile step: it puts the server in the checkout, which Noisegate copies to every node.
set -euo pipefail
npm install --no-audit --no-fund --no-package-lock
micromamba create --quiet --yes --prefix "$PWD/mongodb" --channel conda-forge "mongodb=$(<mongodb-version)"
