#!/bin/sh
# Installs the Debian package of each COMMAND=PACKAGE whose command is missing.
set -eu
missing=
for pair in "$@"; do
  command -v "${pair%=*}" >/dev/null || missing="$missing ${pair#*=}"
done
[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
  echo "Install these, and run this again:$missing" >&2
  exit 1
fi
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
