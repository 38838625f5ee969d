"""Corrections, a retraction and an erasure on a folder, as DuckDB sees them."""

import subprocess

from rig.life import live_through


def test_a_dataset_in_a_folder_from_its_first_load_to_an_erasure(binaries, tmp_path):
    lake = tmp_path / "lake"

    def lakegate(*arguments):
        done = subprocess.run([binaries / "lakegate", *arguments], text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def land(key, text):
        path = lake / "landing/d" / key
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    live_through(lake, tmp_path, lakegate, land, lambda: lake)
