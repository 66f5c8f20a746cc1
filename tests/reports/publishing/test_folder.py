import subprocess

import pytest

from houseguest.errors import UserError
from houseguest.reports.publishing.folder import MANIFEST, drafting, write_file


def publish(out, *names):
    with drafting(out) as draft:
        for name in names:
            write_file(draft / name, b"from a report")


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_a_report_replaces_its_own_files_and_leaves_all_others(tmp_path):
    publish(tmp_path, "index.html", "traces/gone.example/a/index.html")
    (tmp_path / "CNAME").write_text("bench.example")
    publish(tmp_path, "index.html")
    assert names_in(tmp_path) == [MANIFEST, "CNAME", "SHA256SUMS", "index.html"]
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("mine", ["index.html", "edition.yaml", "SHA256SUMS", "sites"])
def test_it_refuses_to_clobber_a_file_that_no_report_wrote(tmp_path, mine):
    (tmp_path / mine).write_text("mine")
    with pytest.raises(UserError, match=f"{mine} was not written by a report"):
        publish(tmp_path, "index.html", "edition.yaml", "sites/a.html")
    assert (names_in(tmp_path), (tmp_path / mine).read_text()) == ([mine], "mine")


def test_a_report_that_fails_leaves_the_earlier_one_whole(tmp_path):
    publish(tmp_path, "index.html")
    before = names_in(tmp_path)
    with pytest.raises(KeyboardInterrupt), drafting(tmp_path):
        raise KeyboardInterrupt
    assert names_in(tmp_path) == before


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    write_file(tmp_path / "precious", b"")
    write_file(
        tmp_path / "out" / MANIFEST, f"../precious\n{tmp_path}/precious\nup/precious".encode()
    )
    (tmp_path / "out" / "up").symlink_to(tmp_path)
    publish(tmp_path / "out", "index.html")
    assert (tmp_path / "precious").exists()


def test_verdicts_added_to_a_bundle_are_not_thrown_away(tmp_path):
    publish(tmp_path, "bundle/test/plan.json")
    write_file(tmp_path / "bundle/test/records/a.example/x.verdict.json", b"{}")
    with pytest.raises(UserError, match="added after its report"):
        publish(tmp_path, "bundle/test/plan.json")


def test_a_file_is_no_place_for_a_report(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="cannot be written"):
        publish(tmp_path / "file", "index.html")
