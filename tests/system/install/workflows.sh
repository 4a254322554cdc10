#!/usr/bin/env bash
# act, which runs the workflows, and the three linters of workflows and shell scripts.
conda_install workflows act actionlint shellcheck zizmor
