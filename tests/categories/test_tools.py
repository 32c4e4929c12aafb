"""`train`, `evaluate`, `explain` and `review`. They run in this process, so that river is imported once."""

import gzip
import sys
from zlib import crc32

import numpy as np
import pytest

from mailstencil.models.categories.classifier import Model
from mailstencil.models.categories.evaluation import auc, cross_validate, curve, summarise
from mailstencil.models.categories.review import worth_reviewing
from mailstencil.models.errors import CannotRun
from mailstencil.schemas import Settings
from mailstencil.schemas.catalogue import Entry
from mailstencil.streams.backends.folder import FolderBackend
from mailstencil.streams.backends.kafka import KafkaBackend
from mailstencil.streams.training.labelled_mail import read_cases
from tests.categories.stream import FLIGHT, HIVE, RECEIPT
from tests.support import SHARED, call, make_mail, needs_shared, on_terminal, printed, write_mbox

KINDS = {"bees": HIVE, "purchase": RECEIPT, "Travel": FLIGHT}


def mail(lines, sender, number=0, **headers):
    html = "".join(f"<p>{line.replace('{n}', str(5000 + number))}</p>" for line in lines)
    subject = lines[0].replace("{n}", "")
    return make_mail(html, sender=f"mail@{sender}.example", to=f"p{number}@example.com", subject=subject, **headers)


def answers(*args, **options):
    """The JSON lines that a command prints, and what it says on stderr."""
    done = call(*args, **options)
    return printed(done), done.stderr


@pytest.fixture
def sorted_mail(tmp_path):
    """A folder for each category. Each has two senders, who write in two weeks; one word is one person's alone."""
    for category, lines in KINDS.items():
        (folder := tmp_path / "sorted" / category).mkdir(parents=True)
        for number in range(4):
            text = (*lines, "Quillon" if number == 0 and category == "bees" else "Friend")
            raw = mail(text, f"{category}{number // 2}", number, Date=f"{2 + 7 * number} Mar 2026 10:00 +0000")
            (folder / f"{number}.eml").write_bytes(raw)
    return tmp_path / "sorted"


def test_a_trained_category_reaches_a_new_sender_and_explain_says_why(sorted_mail, tmp_path):
    state, new = tmp_path / "state", tmp_path / "new.eml"
    new.write_bytes(mail(HIVE, "elsewhere"))
    [result], said = answers("train", sorted_mail, "--k", 1, "--state", state, "--no-check")
    assert (result["mails"], result["categories"][-2:]) == (12, ["other", "bees"])
    assert "Left out" not in said
    [event], _ = answers("classify", new, "--k", 1, "--state", state)
    assert (event["category"], event["model"]) == ("bees", result["version"])
    [why], _ = answers("explain", new, "--state", state)
    assert (why["category"], why["template"], why["basis"]) == ("bees", event["template"], "template")
    assert "subject:coloni" in [reason["feature"] for reason in why["alone"]["reasons"] if reason["weight"] > 0]
    shown = on_terminal("explain", new, "--state", state)
    assert f"confidence {why['confidence']:.3f}: the label of its template" in shown  # 0.999 must not show as 1
    assert '"coloni" in the subject' in shown


@pytest.mark.parametrize(("flags", "kept"), [((), False), (("--all-words",), True)])
def test_words_under_the_states_k_stay_out_of_the_model(sorted_mail, tmp_path, flags, kept):
    state = tmp_path / "state"
    call("classify", sorted_mail / "purchase", "--k", 3, "--state", state)
    _, said = answers("train", sorted_mail, "--state", state, "--no-check", *flags)
    model = Model(FolderBackend(state).models().weights)
    assert crc32(b"body:varroa") in model.mail.ids
    assert (crc32(b"body:quillon") in model.mail.ids) == kept
    assert (crc32(b"domain:bees0.example") in model.template.ids) == kept
    assert ("fewer than k = 3" in said) != kept
    with pytest.raises(CannotRun, match="k = 3"):
        call("train", sorted_mail, "--state", state, "--k", 1)


def test_evaluate_compares_four_methods_and_draws(sorted_mail, tmp_path):
    results, _ = answers("evaluate", sorted_mail, "--folds", 2, "--split", "sender", "--plots", tmp_path / "plots")
    assert [result["method"] for result in results] == ["current", "template", "x_cluster", "sender"]
    current, trained = results[:2]
    assert current["categories"]["bees"] == {"count": 2, "precision": 0, "recall": 0, "f1": 0, "auc": 0.5}
    assert (trained["macro_f1"], trained["confusion"]["bees"], trained["offer"]) == (1, {"bees": 2}, None)
    assert (trained["recurring"], trained["stability"]) == (6, 1)
    assert {path.read_bytes()[1:4] for path in (tmp_path / "plots").iterdir()} == {b"PNG"}


def test_no_fold_learns_from_its_own_labels(tmp_path):
    for category, lines in KINDS.items():
        write_mbox(tmp_path / f"only {category}.mbox", [mail(lines, category, number) for number in range(3)])
    cases, _ = read_cases([tmp_path], Settings())
    assert summarise(cross_validate(cases, "template", "template", 3), "template", "template").accuracy == 0


def test_plots_without_matplotlib_say_what_to_install(sorted_mail, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(CannotRun, match=r"\.\[plots\]"):
        call("evaluate", sorted_mail, "--plots", tmp_path / "plots")


@pytest.mark.parametrize(("encoding", "between"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_a_csv_is_read_as_people_save_it_and_each_bad_row_is_named(tmp_path, encoding, between):
    write_mbox(tmp_path / "box.mbox", [mail(RECEIPT, "shop"), mail(FLIGHT, "air"), mail(HIVE, "hive")])
    (tmp_path / "reçu.eml").write_bytes(mail(RECEIPT, "other"))
    (tmp_path / "empty.eml").touch()
    rows = ["Label,Offer,File", "Travel,,box.mbox#2", "dépenses,Yes,reçu.eml", ",,box.mbox#1"]
    rows += ["a,,gone.eml", "a,,box.mbox#9", "a,maybe,reçu.eml", "offer,,reçu.eml", "a", "a,,empty.eml"]
    (tmp_path / "labels.csv").write_text("\r\n".join(rows).replace(",", between), encoding)
    cases, rejected = read_cases([tmp_path], Settings())
    assert [(case.category, case.offer, case.address) for case in cases] == [
        ("travel", None, "mail@air.example"),
        ("dépenses", True, "mail@other.example"),
    ]
    origins = sorted(one.origin.removeprefix(f"{tmp_path}/").removeprefix("labels.csv: ") for one in rejected)
    assert origins == ["empty.eml", "row 5", "row 6", "row 7", "row 8", "row 9"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "first line"), ("a,b\n1,2", "first line"), ("path,category", "no lab"), ("PK\3\4", "save the sheet as CSV")],
)
def test_labels_that_cannot_be_used_make_no_state(tmp_path, text, cause):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(CannotRun, match=cause):
        call("train", tmp_path / "mine.csv", "--state", tmp_path / "state")
    assert not (tmp_path / "state").exists()


def test_categories_as_mail_programs_and_systems_lay_them_out(tmp_path):
    for number, name in enumerate(["Travel", "Travel.sbd/Rail", "bees.mbox", "de\u0301penses/box", "__MACOSX/box"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_mbox(tmp_path / name, [mail(HIVE, "hive", number)])
    (tmp_path / "Travel.msf").write_text("an index")
    (tmp_path / "finance.mbox.gz").write_bytes(gzip.compress(mail(RECEIPT, "bank")))
    cases, rejected = read_cases([tmp_path], Settings())
    assert ([case.category for case in cases], rejected) == (["travel", "travel", "bees", "dépenses", "finance"], [])
    for name in ("cur", "new"):
        (tmp_path / name).mkdir()
    with pytest.raises(CannotRun, match="is a Maildir"):
        read_cases([tmp_path], Settings())


def test_explain_takes_one_mail_of_an_mbox(tmp_path):
    box = write_mbox(tmp_path / "box.mbox", [mail(RECEIPT, "shop"), mail(FLIGHT, "air")])
    [why], said = answers("explain", f"{box}#2", f"{box}#3", "--why-not", "Finance", status=1)
    assert (why["category"], why["alone"]["about"]) == ("travel", "finance")
    assert "has no mail #3" in said


def test_review_offers_the_doubtful_template_first_and_keeps_answers(tmp_path):
    state = tmp_path / "state"
    mails = [mail((*lines, f"For Quillon{'x' * n}"), name, n) for name, lines in KINDS.items() for n in range(4)]
    call("classify", write_mbox(tmp_path / "box.mbox", mails), "--k", 3, "--state", state)
    offered, _ = answers("review", "--state", state)
    assert offered[0]["domain"] == "bees.example"
    shown = on_terminal("review", "--state", state, typed="99\nbees\ny\ny\nq\n")
    assert "brood frames" in shown
    assert "Quillon" not in shown
    assert "Labelled 2 of 3" in shown
    assert answers("review", "--state", state)[0][0]["template"] == offered[2]["template"]
    assert "bees" in FolderBackend(state).models().weights.categories


def test_review_spreads_over_senders():
    entries = [Entry(template=f"a{n}", domain="a", mails=100, confidence=0.5) for n in range(2)]
    entries += [Entry(template="b", domain="b", mails=100, confidence=0.6), Entry(template="c", mails=9, pinned=True)]
    assert [entry.template for entry in worth_reviewing(entries)] == ["a0", "b", "a1"]


def test_auc_and_curve_by_hand():
    truths, scores = np.array([True, False, True, False]), np.array([0.9, 0.5, 0.5, 0.1])
    assert auc(truths, scores) == 0.875
    assert auc(truths[:1], scores[:1]) is None
    assert np.allclose(curve(truths, scores), ([0.5, 1, 1], [1, 2 / 3, 0.5]))


@needs_shared
@pytest.mark.long
def test_five_fold_by_template_on_real_mail():
    cases, rejected = read_cases([SHARED / "mail/labels.csv"], Settings())
    assert not rejected
    assert summarise(cross_validate(cases, "template", "template", 5), "template", "template").macro_f1 >= 0.9


def test_the_tools_work_on_kafka(kafka, sorted_mail):
    kafka.worker("--k", 3)
    [result], said = answers("train", sorted_mail, *kafka.flags, "--no-check")
    assert "fewer than k = 3" in said
    kafka.wait_for(lambda: KafkaBackend(kafka.settings).models().weights.version == result["version"], "the model")
    assert answers("explain", sorted_mail / "bees/1.eml", *kafka.flags)[0][0]["category"] == "bees"
    kafka.send("raw", [mail(HIVE, "elsewhere", number) for number in range(4)])
    [entry] = kafka.wait_for(lambda: answers("review", *kafka.flags)[0], "the catalogue")
    assert entry["domain"] == "elsewhere.example"
