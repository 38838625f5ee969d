"""The report of a lake on S3."""

import subprocess

from rig import agreement
from rig.browser import watched_page


def test_the_page_agrees_with_the_commands(binaries, emulator, browser, tmp_path):
    def run(*arguments):
        command = [binaries / "lakegate", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=emulator.environment, text=True, capture_output=True)
        assert done.returncode < 2, done.stderr
        return done.stdout

    s3 = emulator.client("s3")
    s3.create_bucket(Bucket="reported")
    agreement.bring_about(
        tmp_path,
        "s3://reported",
        run,
        lambda key, text: s3.put_object(Bucket="reported", Key=f"landing/{key}", Body=text),
        lambda key: s3.delete_object(Bucket="reported", Key=f"landing/{key}"),
    )
    run("report", "--out", "page.html")
    with watched_page(browser, (tmp_path / "page.html").as_uri()) as page:
        agreement.check(page, run)
