from pathlib import Path

import pytest

from cureport import InputError
from cureport.output import drafted
from cureport.progress import Progress


def write(out, text, command="build", names=("report.html", "tables/fit.csv")):
    with drafted(out, command, Progress()) as draft:
        for name in names:
            (draft.folder / name).parent.mkdir(exist_ok=True)
            (draft.folder / name).write_text(text)


def texts(out):
    paths = [path for path in out.rglob("*") if path.is_file() and path.name != "manifest.json"]
    return {path.relative_to(out).as_posix(): path.read_text() for path in paths}


def test_stale_outputs_go_and_the_users_files_stay(tmp_path):
    write(tmp_path, "old", names=("report.html", "report.pdf", "tables/fit.csv"))
    for name in ("notes.txt", "tables/mine.csv", "report.html"):
        (tmp_path / name).write_text("mine")
    write(tmp_path, "new")
    assert texts(tmp_path) == {
        **dict.fromkeys(["report.html", "tables/fit.csv"], "new"),
        **dict.fromkeys(["notes.txt", "tables/mine.csv", "edited-1/report.html"], "mine"),
    }


def test_a_folder_that_is_not_ours_loses_nothing(tmp_path):
    (tmp_path / "manifest.json").write_text("[1]")
    (tmp_path / "report.html").write_text("mine")
    write(tmp_path, "new")
    assert (tmp_path / "edited-1" / "manifest.json").read_text() == "[1]"
    assert (tmp_path / "edited-1" / "report.html").read_text() == "mine"


@pytest.mark.parametrize("failing", range(6))
def test_a_swap_that_fails_at_any_step_is_undone(tmp_path, monkeypatch, failing):
    write(tmp_path, "old")
    before, manifest, rename, calls = texts(tmp_path), (tmp_path / "manifest.json").read_text(), Path.rename, []

    def locked(path, target):
        calls.append(path)
        if len(calls) == failing + 1:
            raise PermissionError(13, "It is open in another program")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", locked)
    with pytest.raises(InputError, match="open in another program"):
        write(tmp_path, "new")
    assert (texts(tmp_path), (tmp_path / "manifest.json").read_text()) == (before, manifest)


def test_a_check_never_replaces_a_build(tmp_path):
    write(tmp_path, "check", "check")
    write(tmp_path, "build")
    with pytest.raises(InputError, match="cureport build"):
        write(tmp_path, "check", "check")


def test_two_runs_cannot_share_a_folder_and_a_file_is_no_folder(tmp_path):
    with drafted(tmp_path, "build", Progress()), pytest.raises(InputError, match="Another cureport"):
        write(tmp_path, "second")
    with pytest.raises(InputError, match="cannot be written"):
        write(tmp_path / "manifest.json", "text")
