import pytest

from bayesbench.bench.report.privacy import shareable, without_folders
from bayesbench.bench.scoring.tables import read_tables
from tests.report.made_up import SECRET


def test_no_file_of_a_report_holds_a_folder_or_an_exceptions_text(awkward, crowded, audited):
    for out in (awkward, crowded, audited):
        for path in filter(lambda path: path.is_file(), (out / "report").rglob("*")):
            text = path.read_bytes().decode(errors="replace").replace("\\", "")
            assert not [it for it in (SECRET, "home", "my models", str(out)) if it in text], path
        assert "It raised ValueError." in (out / "report/index.html").read_text()
    for name in ("cases/broken/index.html", "cases/no_truth/index.html", "summary.md"):
        assert "It raised ValueError." in (awkward / "report" / name).read_text()
    assert SECRET in read_tables(awkward, "broken").cases["reason"].item()


@pytest.mark.parametrize(
    ("status", "reason", "shown"),
    [
        ("failed", "KeyError: 'Ada'", "It raised KeyError."),
        ("failed", "/a b/m.py, line 2: BadRow: Ada\nValueError: x", "It raised BadRow."),
        ("failed", "OSError: /a/b.py: AdaError: x", "It raised OSError."),
        ("failed", "/a/m.py: Ada: earns 5150", "It raised an error."),
        ("failed", "/a/m.py: The process crashed with SIGSEGV.", "The process crashed with SIGS"),
        (
            "skipped",
            "It does not build. TypeError: Ada\nearns 5150",
            "It does not build. TypeError.",
        ),
        ("timeout", "/home/Ada/m.py: Stopped after 5 s (limits.case_seconds).", "…"),
    ],
)
def test_a_failure_keeps_only_its_type(status, reason, shown):
    assert shareable(status, reason).startswith(shown)
    assert "Ada" not in shareable(status, reason)


def test_only_folders_are_cut_and_they_stay_apart():
    harmless = "See https://example.org/a/b, cases/x/y.py, a / b / c, and 1/2/3."
    assert without_folders(harmless) == harmless
    first, second = without_folders("/a/x.csv or ~/b c/x.csv").split(" or ")
    assert first != second
    assert (first[5:], second[5:]) == ("/x.csv", "/x.csv")
