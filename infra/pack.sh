#!/bin/sh
# Packs a binary that runs on this machine into FOLDER/lakegate-VERSION-TARGET.tar.gz: pack.sh BINARY FOLDER
set -eu

[ $# -eq 2 ] || { echo "usage: pack.sh BINARY FOLDER" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
binary=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
version=$("$binary" --version)
compiler=$(rustc --version --verbose)
host=$(echo "$compiler" | sed -n 's/^host: //p')
name="lakegate-${version#lakegate }-$host"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
content="$scratch/$name"
mkdir -p "$content/completions" "$2"
folder=$(cd "$2" && pwd)

cp "$binary" "$content/lakegate"
"$binary" completions bash >"$content/completions/lakegate.bash"
"$binary" completions fish >"$content/completions/lakegate.fish"
"$binary" completions zsh >"$content/completions/_lakegate"
cd "$root"
cp -R README.md ARCHITECTURE.md CONTRIBUTING.md LICENSE lakegate.schema.json docs examples "$content"

# The licences of the crates in the binary ask that their notices go with it.
cargo metadata --locked --format-version 1 --filter-platform "$host" >"$scratch/metadata"
cargo tree --locked --package lakegate --edges normal --prefix none >"$scratch/tree"
sed -E 's/^([^ ]+) v([^ ]+).*/\1-\2/' "$scratch/tree" >"$scratch/linked"
grep -o '"manifest_path":"[^"]*' "$scratch/metadata" | cut -d '"' -f 4 | while read -r manifest; do
    sources=${manifest%/*}
    crate=${sources##*/}
    grep -qxF "$crate" "$scratch/linked" || continue
    mkdir -p "$content/licenses/$crate"
    find "$sources" -maxdepth 1 \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) \
        -exec cp -R {} "$content/licenses/$crate" \;
    grep -E '^(license|repository) = ' "$manifest" >"$content/licenses/$crate/ABOUT" || true
done
# It also holds these scripts, for the report.
cd crates/report/assets/vendor
for notice in */LICENSE */*.LEGAL.txt; do
    mkdir -p "$content/licenses/$(dirname "$notice")"
    cp "$notice" "$content/licenses/$notice"
done

# Without the variable, the tar of macOS adds a `._` file beside each file.
COPYFILE_DISABLE=1 tar -czf "$folder/$name.tar.gz" -C "$scratch" "$name"
cd "$folder"
if command -v sha256sum >/dev/null; then
    sha256sum "$name.tar.gz"
else
    shasum -a 256 "$name.tar.gz"
fi >"$name.tar.gz.sha256"
echo "$folder/$name.tar.gz"
