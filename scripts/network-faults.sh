#!/bin/bash
# Runs two peers in network namespaces of their own: with 10% loss each way, and then across a 60 s partition.
# It needs root, iproute2 and nftables. Usage: scripts/network-faults.sh target/release/colabel
set -euo pipefail
colabel=$(realpath "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
north=colabel-north-$$ south=colabel-south-$$
trap 'kill $(jobs -p) 2>/dev/null || true; ip netns del $north; ip netns del $south; rm -rf "$scratch"' EXIT
cd "$scratch"

ip netns add $north
ip netns add $south
ip link add wire netns $north type veth peer name wire netns $south
ip -n $north address add 192.0.2.1/24 dev wire
ip -n $south address add 192.0.2.2/24 dev wire
for space in $north $south; do ip -n "$space" link set wire up; done

# Drops the UDP packets that arrive at a site and match a rule.
drop() {
  ip netns exec "$1" nft -f - <<<"flush ruleset
    table inet faults { chain in { type filter hook input priority 0; meta l4proto udp $2 counter drop; }; }"
}
dropped() { ip netns exec "$1" nft list ruleset | sed -n 's/.*counter packets \([0-9]*\).*/\1/p'; }

"$root/examples/two-sites/hide-labels.sh"
"$colabel" simulate north.csv south.csv --rounds 20 --out expected --quiet
for site in north south; do "$colabel" init --home $site --name $site --quiet >$site.card; done
"$colabel" trust --home north --quiet "$(cat south.card)"
"$colabel" trust --home south --quiet "$(cat north.card)"

# Many rounds give the faults many packets to hit.
start() {
  rm -rf out-north out-south
  ip netns exec $north "$colabel" run north.csv --home north --peer south --listen :7470 --rounds 20 --out out-north --quiet &
  listener=$!
  ip netns exec $south "$colabel" run south.csv --home south --peer north --connect 192.0.2.1:7470 --rounds 20 --out out-south --quiet &
  dialler=$!
}
finish() {
  wait $listener
  wait $dialler
  cmp out-north/labels.csv expected/a/labels.csv
  cmp out-south/labels.csv expected/b/labels.csv
}

for space in $north $south; do drop "$space" 'numgen random mod 10 == 0'; done
SECONDS=0
start
finish
lost=$(($(dropped $north) + $(dropped $south)))
[ "$lost" -gt 0 ]
echo "10% loss: the labels of simulate, in $SECONDS s, with $lost packets dropped"

# The link fails for good once 20 kB have reached a site, which is past a slow handshake and in the middle of the session.
for space in $north $south; do drop "$space" 'quota over 20 kbytes'; done
SECONDS=0
start
until [ "$(dropped $north)" -gt 0 ]; do
  [ $SECONDS -lt 60 ]
  sleep 0.1
done
for space in $north $south; do drop "$space" ''; done
sleep 60
compgen -G 'north/journal/*/*.open' >/dev/null
[ ! -e out-north ] && [ ! -e out-south ] || exit 1
for space in $north $south; do ip netns exec "$space" nft flush ruleset; done
finish
echo "60 s partition: the labels of simulate, in $SECONDS s"
