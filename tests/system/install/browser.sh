#!/usr/bin/env bash
# Chromium, for the dashboard and the HTML report.
command -v chromium >/dev/null || apt_install chromium fonts-dejavu-core
