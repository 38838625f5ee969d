#!/bin/sh
# Gates the example shop in a new folder: demo.sh LAKEGATE FOLDER
set -eu

examples=$(cd "$(dirname "$0")" && pwd)
binaries=$(cd "$(dirname "$1")" && pwd)
PATH="$binaries:$PATH"
unset LAKEGATE_CONFIG

say() { printf '\n# %s\n' "$1"; }
show() { printf '$ %s\n' "$*"; "$@"; }

mkdir "$2"
cd "$2"
cp -R "$examples/shop/." .
mkdir -p lake/landing/deliveries
for file in incoming/*/*; do
    landed="lake/landing/${file#incoming/}"
    mkdir -p "$(dirname "$landed")"
    cp "$file" "$landed"
done

say "Four files have landed. One is clean, two have bad records, and in one a vendor has changed its status codes."
# The held file makes the exit status 1.
show lakegate run || [ $? -eq 1 ]

say "Good records are Parquet. Bad ones are in quarantine, with their lines, their reasons and their exact text."
find lake/curated lake/quarantine -type f | sort
echo
head -n 1 lake/quarantine/orders/*.jsonl

say "Each file is gated once, even if it is delivered again."
cp incoming/orders/1-monday.csv lake/landing/orders/
show lakegate run

say "Five weeks of deliveries land at once. The last file is far too short, which only its history can tell."
"$examples/deliveries.sh" lake/landing/deliveries
echo '$ lakegate run deliveries | grep -A 6 failed$'
lakegate run deliveries 2>/dev/null | grep -A 6 failed$

say "Who is hurt when orders fail? Lineage comes from SQL, from OpenLineage events, and from the config."
show lakegate lineage import warehouse.sql airflow.jsonl
show lakegate lineage impact orders

say "Try next:"
cat <<TRY
cd $2; export PATH="$binaries:\$PATH"
lakegate peek incoming/signups/app.jsonl
lakegate check incoming/orders/2-tuesday.csv --expect 'total < 100'
lakegate run --watch    # then copy a file into lake/landing/orders/
TRY

say "All of it is on one page."
show lakegate report --out report.html
echo "Open file://$PWD/report.html"
