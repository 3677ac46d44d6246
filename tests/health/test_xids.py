"""The `dmesg` that GCM is given, run: which lines of the kernel log it shows, and for how long."""

import shutil

import pytest

OTHER = "[1.0] blk_update_request: I/O error, dev nvme0n1"


def xid(code, at="9.0", rest="pid=1, name=train"):
    return f"[{at}] NVRM: Xid (PCI:0000:3b:00): {code}, {rest}"


def shown(pod, *log):
    """The status and the lines that GCM gets while the kernel's log holds these."""
    (pod.folder / "log").write_text("".join(f"{line}\n" for line in log))
    pod.stand_in("dmesg", "cat log")
    pod.env["ORIGINAL_PATH"] = pod.env["PATH"]
    result = pod.run("/scripts/dmesg")
    return result.returncode, list(filter(None, result.stdout.splitlines()))


def test_only_the_number_of_the_xid_is_matched(pod):
    lookalikes = [xid(13, rest="pid=79, 79, Xid 79"), xid(7), xid(179), xid(790), xid(31, at="79.79")]
    assert shown(pod(), OTHER, *lookalikes) == (0, [OTHER])


def test_the_list_can_be_replaced(pod):
    assert shown(pod(xids=[94, 13]), xid(79), xid(94), xid(13)) == (0, [xid(94), xid(13)])


def test_a_line_is_kept_once_however_often_it_is_seen(pod):
    pod = pod()
    assert [shown(pod, xid(79, rest="*[a\\")), shown(pod, xid(79, rest="*[a\\")), shown(pod)] == [
        (0, [xid(79, rest="*[a\\")])
    ] * 3


def test_an_xid_that_was_cleared_by_hand_passes_until_the_next(pod):
    pod = pod()
    assert pod.run("/scripts/clear_xids.sh").returncode == 0
    assert shown(pod, xid(119)) == (0, [xid(119)])
    assert pod.run("/scripts/clear_xids.sh").stdout == f"{xid(119)}\n"
    assert shown(pod, xid(119)) == (0, [])
    assert shown(pod, xid(119), xid(119, at="99.0")) == (0, [xid(119, at="99.0")])


@pytest.mark.parametrize(
    "accident",
    [
        lambda pod: (pod.folder / "boot_id").unlink(),
        lambda pod: shutil.rmtree(pod.folder / "xids"),
        lambda pod: (pod.folder / "xids" / "first-boot").mkdir(),
        lambda pod: (pod.folder / "xids" / "first-boot.cleared").mkdir(),
        lambda pod: pod.stand_in("grep", "exit 2"),
    ],
    ids=["no boot id", "no folder", "unreadable record", "unreadable clearance", "grep fails"],
)
def test_an_accident_is_a_failure_and_not_a_clean_log(pod, accident):
    pod = pod()
    accident(pod)
    assert shown(pod, xid(79))[0] != 0
