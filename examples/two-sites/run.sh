#!/bin/sh
# Plays both sites of docs/two-sites.md on this machine. Their keys stay in certs/, and the results go to out/.
set -eu
cd "$(dirname "$0")/../.."
address=${1:-127.0.0.1:7470}

for site in north south; do
  [ -e "certs/$site/identity.toml" ] || colabel --home "certs/$site" init --name "$site"
done
colabel --home certs/north trust "$(colabel --home certs/south card)"
colabel --home certs/south trust "$(colabel --home certs/north card)"

mkdir -p out
(cd out && ../examples/two-sites/hide-labels.sh)
colabel --home certs/south run out/south.csv --peer north --connect "$address" --out out/south --quiet &
colabel --home certs/north run out/north.csv --peer south --listen "$address" --out out/north
wait $!
