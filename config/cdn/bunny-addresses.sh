#!/bin/sh
# Usage: bunny-addresses.sh [FILE [LIST_URL]]
# Writes a set_real_ip_from line for each of Bunny's servers to FILE, which behind-bunny.conf
# includes. Reload NGINX afterwards. If a list cannot be fetched or read, FILE stays as it was.
set -eu
file=${1:-/etc/edgelink/bunny-addresses.conf}
url=${2:-https://bunnycdn.com/api/system/edgeserverlist}
one_address='[0-9]{1,3}(\.[0-9]{1,3}){3}|[0-9A-Fa-f:]*:[0-9A-Fa-f:]*'

addresses=
for list in "$url" "$url/IPv6"; do
  json=$(curl --fail --silent --show-error --max-time 30 --max-filesize 1M \
    --header 'Accept: application/json' "$list")
  found=$(printf '%s\n' "$json" | tr -d '[]" \t\r\n' | tr , '\n')
  if printf '%s\n' "$found" | grep -Evxq "$one_address"; then
    echo "$list is not a list of addresses; $file was left alone" >&2
    exit 1
  fi
  addresses="$addresses $found"
done

for address in $addresses; do
  echo "set_real_ip_from $address;"
done >"$file.new"
mv "$file.new" "$file"
