#!/bin/bash
# Has two sites meet through a relay with TLS. Each is in a network namespace that accepts nothing and drops all UDP. North may dial only
# port 443, and south only an HTTP proxy.
# It needs root, iproute2, nftables, openssl and tinyproxy. Usage: scripts/firewalls.sh target/release/colabel
set -euo pipefail
colabel=$(realpath "$1")
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
outside=colabel-outside-$$ north=colabel-north-$$ south=colabel-south-$$
trap 'kill $(jobs -p) 2>/dev/null || true; for space in $outside $north $south; do ip netns del $space; done; rm -rf "$scratch"' EXIT
cd "$scratch"
unset HTTPS_PROXY https_proxy ALL_PROXY all_proxy NO_PROXY no_proxy

ip netns add $outside
ip -n $outside link set lo up

# Makes a site's namespace, on the subnet with this number, from which only this TCP port can be dialled.
wall() {
  ip netns add "$1"
  ip link add wire netns "$1" type veth peer name "wire$2" netns $outside
  ip -n "$1" address add "10.$2.0.2/24" dev wire
  ip -n $outside address add "10.$2.0.1/24" dev "wire$2"
  ip -n "$1" link set wire up
  ip -n $outside link set "wire$2" up
  ip -n "$1" route add default via "10.$2.0.1"
  ip netns exec "$1" nft -f - <<<"table inet wall {
    chain in { type filter hook input priority 0; policy drop; tcp sport $3 tcp flags & (syn | ack) != syn accept; }
    chain out { type filter hook output priority 0; policy drop; tcp dport $3 accept; }
  }"
}
wall $north 1 443
wall $south 2 3128

openssl req -x509 -newkey ed25519 -nodes -days 1 -subj /CN=relay -addext subjectAltName=IP:10.1.0.1 -keyout key.pem -out cert.pem 2>/dev/null
export SSL_CERT_FILE=$scratch/cert.pem
printf '%s\n' 'Port 3128' 'ConnectPort 443' 'BasicAuth south secret' 'LogLevel Critical' >proxy.conf
ip netns exec $outside tinyproxy -d -c proxy.conf &

"$root/examples/two-sites/hide-labels.sh"
"$colabel" simulate north.csv south.csv --out expected --quiet
for site in north south; do "$colabel" init --home $site --name $site --quiet >$site.card; done
"$colabel" trust --home north --quiet "$(cat south.card)"
"$colabel" trust --home south --quiet "$(cat north.card)"
cat north.card south.card >cards
ip netns exec $outside "$colabel" relay --listen :443 --cert cert.pem --key key.pem --allow cards --quiet >/dev/null &

# South also knows north's address, and finds that UDP gets nowhere.
ip netns exec $north "$colabel" run north.csv --home north --peer south --listen :7470 --relay wss://10.1.0.1 --out out-north --quiet &
waiting=$!
HTTPS_PROXY=http://south:secret@10.2.0.1:3128 ip netns exec $south \
  "$colabel" run south.csv --home south --peer north --connect 10.1.0.2:7470 --relay wss://10.1.0.1 --out out-south --quiet
wait $waiting
cmp out-north/labels.csv expected/a/labels.csv
cmp out-south/labels.csv expected/b/labels.csv
echo "Behind firewalls and a proxy: the labels of simulate, in $SECONDS s"
