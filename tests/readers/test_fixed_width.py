import gzip

import pandas as pd
import pytest

from readers import registry_files as made

PEOPLE = made.cohort(30)
CLEAN = made.fixed_width(PEOPLE)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip("\n"),
        "\n" + CLEAN.replace("\n", "\n\n") + "\x1a",
        "\n".join(line.rstrip() for line in CLEAN.splitlines()),
        CLEAN.replace("\n", "  \n", 1),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        made.fixed_width(PEOPLE, dead="0", length=394),
    ],
    ids=["crlf", "cr", "unended", "blank lines", "trimmed", "padded", "bom", "utf-16", "2018"],
)
def test_variations(read, content):
    clean, cases = read("a.txt", CLEAN, made.VARIABLES), read("b.txt", content, made.VARIABLES)
    pd.testing.assert_frame_equal(cases.variables, clean.variables)
    assert cases.time.equals(clean.time)
    assert cases.event.equals(clean.event)


@pytest.mark.parametrize(("line", "length"), [(1, 200), (7, 12), (7, 330), (30, 303), (30, 320)])
def test_a_truncated_record_is_named(refusal, line, length):
    lines = CLEAN.splitlines()
    lines[line - 1] = lines[line - 1][:length]
    message = refusal("MALEGEN.TXT", "\n".join(lines))
    assert message.startswith(f"MALEGEN.TXT, line {line}: the record is truncated")
    assert "\n" not in message


def test_two_records_on_one_line(refusal):
    assert "line 1: the record is too long" in refusal("a.txt", CLEAN.replace("\n", "", 1))


def test_a_truncated_gzip_file(refusal):
    assert "truncated gzip" in refusal("a.txt", gzip.compress(CLEAN.encode())[:-30])


def test_releases_before_2012_are_refused(refusal):
    assert "November 2012" in refusal("a.txt", "\n".join(line[:280] for line in CLEAN.splitlines()))


def test_every_problem_is_reported_at_once(refusal):
    message = refusal("a.txt", made.fixed_width(PEOPLE, changes={2: {265: "7"}, 4: {301: "-003"}, 5: {39: "x"}}))
    assert 'line 3: "STAT_REC" is "7"' in message
    assert 'line 5: "SRV_TIME_MON" is "-003"' in message
    assert "line 6: the record has no year and site" in message


def test_an_unknown_code_is_counted_and_never_guessed(read):
    text = made.fixed_width(PEOPLE, changes={0: {236: "3"}, 1: {236: "3"}, 2: {236: "4"}})
    cases = read("a.txt", text, ["historic_stage"])
    assert cases.variables["historic_stage"].dropna().to_dict() == {2: "Distant"}
    assert '"3" (2 records)' in cases.remarks[0]
    assert not any(character.isdigit() for note in cases.notes for character in note)


def test_settings_for_other_formats_are_not_ignored(refusal):
    assert "not a NAACCR file" in refusal("a.txt", CLEAN, cutoff=2009)
    assert "Remove time" in refusal("a.txt", CLEAN, time="months", time_unit="months", event="dead")
