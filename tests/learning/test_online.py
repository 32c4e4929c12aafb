"""Labels for a few templates change the label of another sender's mail, and can be taken back."""

import json

import pytest

from tests.support import make_mail, records, run, write_mbox

K = 3
TAUGHT = ("alder", "birch", "cedar")


def notice(sender, person):
    """Wording that the starter model takes for anything but travel."""
    html = (
        f"<h1>Mooring bulletin from {sender}</h1><p>Your pontoon berth and winter cradle are noted.</p>"
        f"<p>The harbour master asks all keelboats to check fenders and warps before the spring tide {person}.</p>"
    )
    return make_mail(html, sender=f"office@{sender}.example", to=f"p{person}@example.com", subject="Mooring bulletin")


def taught_mail():
    return [notice(sender, person) for sender in TAUGHT for person in range(K + 1)]


@pytest.fixture
def state(tmp_path):
    box = write_mbox(tmp_path / "in.mbox", taught_mail())
    run("classify", box, "--k", K, "--state", tmp_path / "state")
    return tmp_path / "state"


def test_embedded(state, tmp_path):
    def classify(sender, *flags):
        (tmp_path / "one.eml").write_bytes(notice(sender, 99))
        return records("classify", tmp_path / "one.eml", "--k", K, "--state", state, *flags)[0]

    before = classify("dogwood", "--frozen")
    assert before["category"] != "travel"
    first, *others = [entry["template"] for entry in records("templates", "--state", state)]
    run("label", first[-8:], "travel", "--state", state)
    lines = "".join(json.dumps({"template": template, "category": "travel"}) + "\n" for template in others)
    run("label", "--file", "-", "--state", state, input=lines)

    versions = records("models", "--state", state)
    assert [(one["source"], one["examples"], one["current"]) for one in versions] == [
        ("starter", 0, False),
        ("stream", 1, False),
        ("stream", 3, True),
    ]
    after = classify("dogwood", "--frozen")
    assert (after["category"], after["basis"], after["model"]) == ("travel", "message", versions[-1]["version"])
    assert len(records("templates", "--state", state)) == len(TAUGHT)

    run("models", "--roll-back", "starter", "--state", state)
    assert classify("dogwood")["category"] == before["category"]
    assert [classify("alder")[name] for name in ("category", "basis")] == ["travel", "label"]
    run("models", "--roll-back", versions[-1]["version"], "--state", state)
    assert classify("dogwood")["category"] == "travel"


def test_each_bad_line_is_named_and_the_rest_is_taken(state, tmp_path):
    template = records("templates", "--state", state)[0]["template"]
    lines = [
        {"template": template, "id": "1", "action": "move", "folder": "Trips"},
        {"template": template, "id": "1", "action": "admire"},
        {"template": "0-0", "category": "travel"},
        {"template": template},
    ]
    (tmp_path / "in.jsonl").write_text("\ufeff" + "\r\n".join(map(json.dumps, lines)) + "\n\nnot JSON\n")
    said = run("label", "--file", "in.jsonl", "--state", state, status=1, cwd=tmp_path).stderr.splitlines()
    assert sorted(line.split(": ")[0] for line in said[:-1]) == [f"in.jsonl:{n}" for n in (2, 3, 4, 6)]
    assert said[-1] == "Took 1 of 5 lines."
    assert "--new-category" in run("label", template, "travle", "--state", state, status=2).stderr
    assert "no version 'v9'" in run("models", "--roll-back", "v9", "--state", state, status=2).stderr


def test_new_weights_reach_both_workers(kafka):
    workers = [kafka.worker("--k", K, wait=False) for _ in range(2)]
    kafka.shared_by(*workers)
    strangers = [f"stranger{letter}" for letter in "abcdefghijkl"]  # enough domains to reach every partition

    def categories_of_strangers(person):
        """What they get, once each worker is seen to have labelled some."""
        counts = [worker.metric("mailstencil_mails_total") for worker in workers]
        kafka.send("raw", [notice(sender, person) for sender in strangers], headers={"ref": str(person)})
        kafka.settle()
        kafka.wait_for(
            lambda: all(w.metric("mailstencil_mails_total") > n for w, n in zip(workers, counts, strict=True))
        )
        return {event["category"] for event in kafka.events() if event["ref"] == str(person)}

    def both_use(wanted):
        [current] = kafka.wait_for(
            lambda: [one for one in records("models", *kafka.flags) if one["current"] and one["examples"] == wanted]
        )
        kafka.wait_for(lambda: all(w.metric("mailstencil_model_info", version=current["version"]) for w in workers))

    kafka.send("raw", taught_mail())
    templates = {event["template"] for event in kafka.events(len(taught_mail()))}
    before = categories_of_strangers(100)
    assert "travel" not in before

    lines = "".join(json.dumps({"template": template, "category": "travel"}) + "\n" for template in templates)
    run("label", "--file", "-", *kafka.flags, input=lines)
    both_use(len(TAUGHT))
    assert categories_of_strangers(101) == {"travel"}
    assert sum(worker.metric("mailstencil_model_checks_total", result="wrong") for worker in workers) > 0

    run("models", "--roll-back", "starter", *kafka.flags)
    both_use(0)
    assert categories_of_strangers(102) == before
