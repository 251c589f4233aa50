"""`make test-landlock` runs this file, where user namespaces are denied."""

import subprocess
import uuid

from tests.integrations.sign import CHECK, CONTENT, FILES, MENDED, TASK


def test_landlock_is_chosen_and_the_result_says_that_the_network_was_open(repo):
    assert subprocess.run(["unshare", "--user", "true"]).returncode, "Run `make test-landlock`"
    repo.commit(FILES)
    seats = ("--solver-cmd", "echo open > sign.txt", "--reviewer-cmd", CONTENT)
    result = repo.arena("run", TASK, "--check", CHECK, *seats, "--json").json
    assert [result[key] for key in ("status", "isolation", "network")] == [
        "approved",
        "landlock",
        "open",
    ]


def test_a_check_that_writes_in_tmp_is_told_the_setting(repo):
    repo.commit(FILES)
    check = f"echo a > /tmp/arena-{uuid.uuid4().hex}"
    done = repo.write(MENDED).arena("verify", "--check", check)
    assert done.status != 0 and 'allow_write = ["/tmp"]' in done.out + done.err
