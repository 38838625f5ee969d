#!/bin/sh
# Sees to it that the tests find a Chromium: browser.sh PLAYWRIGHT
set -eu

[ -z "${LAKEGATE_BROWSER:-}" ] || exit 0
# The same names as in rig/browser.py.
for name in chromium chromium-browser google-chrome chrome; do
    if command -v "$name" >/dev/null; then exit 0; fi
done

if [ "$(id -u)" -eq 0 ] && grep -qsx 'ID=debian' /etc/os-release; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core
else
    "$1" install chromium
fi
