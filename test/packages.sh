#!/bin/bash
# Installs the programs that the tests run for real, if any is missing.
set -euo pipefail

# Each entry is a program and the Debian package that has it.
missing=()
for entry in gcc:build-essential /usr/sbin/slapd:slapd prometheus:prometheus promtool:prometheus chromium:chromium curl:curl node:nodejs npm:npm; do
  command -v "${entry%:*}" >/dev/null || missing+=("${entry#*:}")
done
((${#missing[@]})) || exit 0

echo "The tests need: ${missing[*]}" >&2
command -v apt-get >/dev/null || exit 1
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
((EUID == 0)) || apt=(sudo "${apt[@]}")
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
