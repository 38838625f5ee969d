#!/bin/sh
# Invents a file of deliveries for each of the last 35 days: deliveries.sh FOLDER
# Weekends are quiet, and today's file is cut short.
set -eu

now=$(date +%s)
age=34
while [ "$age" -ge 0 ]; do
    seconds=$((now - age * 86400))
    # GNU's date, or else BSD's.
    day=$(date -u -d "@$seconds" +%Y/%m/%d 2>/dev/null || date -u -r "$seconds" +%Y/%m/%d)
    records=$((640 - age + age * age * 7 % 31))
    case $((seconds / 86400 % 7)) in 2 | 3) records=$((records * 7 / 10)) ;; esac
    [ "$age" -gt 0 ] || records=$((records / 4))

    mkdir -p "$1/$day"
    awk -v records="$records" -v age="$age" 'BEGIN {
        srand(age + 1)
        split("post post post courier courier locker", carriers)
        print "parcel_id,carrier,weight_kg,hours"
        for (n = 1; n <= records; n++)
            printf "%d,%s,%.2f,%d\n", (100 - age) * 1000 + n, carriers[1 + int(rand() * 5.99)],
                0.1 + 12 * rand() * rand(), 8 + 20 * (rand() + rand() + rand())
    }' >"$1/$day/parcels.csv"
    age=$((age - 1))
done
