"""The queue of fetches, with a scripted web and a clock that jumps. Nothing here opens a socket."""

from bisect import bisect_left
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailstencil.models.images import queue
from mailstencil.models.images.politeness import PAUSE
from mailstencil.models.images.queue import PictureQueue
from mailstencil.models.images.recipient_counts import DAY
from mailstencil.models.images.tasks import Call, Recognise, Reply
from mailstencil.models.privacy.keys import Keys
from mailstencil.schemas.images import PicturesForgotten, PictureWanted
from tests.support import SECRET, MemoryStore

KEYS = Keys(SECRET)
SITE = "https://img.example:443"
ROBOTS, A, B = f"{SITE}/robots.txt", f"{SITE}/a.png", f"{SITE}/b.png"
HOUR = 3_600_000


def page(text):
    return Reply(body=text.encode(), length=5000)


def moved(url):
    return Reply(status=302, location=url)


class Shell:
    """`pages` has a reply by URL, or a list whose last reply repeats. OCR reads a body as its own text."""

    def __init__(self, pages, restarts=False):
        self.pages, self.restarts, self.store, self.time = pages, restarts, MemoryStore(), 1000 * DAY
        self.calls, self.recognised, self.notices, self.endings = [], [], [], Counter()
        self.queue = PictureQueue(self.store, KEYS, fetch=True)

    def want(self, *sources, domain="d1"):
        for source in sources:
            self.queue.on_request(PictureWanted(picture=KEYS.name(source), source=source, domain=domain), self.time)
        self.save()
        return self

    def save(self):
        progress = self.queue.progress()
        self.store.apply(progress.changes)
        self.notices += progress.notices
        self.endings += progress.endings

    def answer(self, task):
        if isinstance(task, Recognise):
            self.recognised.append(task.content)
            return Reply(lines=(task.content.decode(),))
        if not isinstance(task, Call):
            return self.pages[task.source]
        self.calls.append((self.time, task.method, task.url))
        found = self.pages.get((task.method, task.url)) or self.pages.get(task.url, Reply(status=404))
        return found if isinstance(found, Reply) else found.pop(0) if len(found) > 1 else found[0]

    def next_due(self):
        """The first time at which a job can go on, where no host has a Crawl-delay."""
        wait = bisect_left(range(DAY), True, key=lambda patience: self.queue.has_work_within(None, self.time, patience))
        return self.time + wait

    def run(self, patience=DAY):
        while self.queue.has_work_within(None, self.time, patience):
            due = self.next_due()
            if self.restarts and due > self.time + 1000:
                self.queue = PictureQueue(self.store, KEYS, fetch=True)
            self.time = due
            tasks, left = self.queue.take(self.time), len(self.queue)
            for task in tasks:
                self.queue.reply(task, self.answer(task), self.time)
            self.save()
            if left and not tasks:
                self.time += PAUSE
        return self

    def asked(self):
        return [f"{method} {url.removeprefix(SITE)}" for _, method, url in self.calls]

    def holds(self, text):
        return any(text.encode() in key.encode() + value for key, value in self.store.items())


def test_a_url_is_fetched_once_for_all_domains_and_then_dropped():
    shell = Shell({A: page("SALE")}).want(A).want(A, domain="d2").run().want(A, domain="d3").run()
    assert shell.asked() == ["GET /robots.txt", "HEAD /a.png", "GET /a.png"]
    assert [(notice.domain, notice.lines) for notice in shell.notices] == [(d, ["SALE"]) for d in ("d1", "d2", "d3")]
    assert shell.endings == {"read": 1}
    assert not shell.holds("img.example")


def test_one_content_is_recognised_once_whatever_its_sources():
    other = "https://cdn.example/c.png"
    shell = Shell(dict.fromkeys([A, other, "inline:ab"], page("SALE"))).want(A, other, "inline:ab").run()
    assert (shell.recognised, shell.endings) == ([b"SALE"], {"read": 1, "cached": 2})
    assert [notice.lines for notice in shell.notices] == [["SALE"]] * 3


def test_new_content_behind_an_old_url_is_read_within_the_week():
    shell = Shell({A: page("OLD")}).want(A).run()
    assert shell.notices[0].until < shell.time + 7 * DAY
    shell.time, shell.pages[A] = shell.notices[0].until, page("NEW")
    assert shell.want(A).run().notices[1].lines == ["NEW"]


@pytest.mark.parametrize(
    ("robots", "ending"),
    [
        (page("User-agent: *\nDisallow: /a"), "robots"),
        (page("\ufeffUser-agent: *\nDisallow: /*.png$"), "robots"),
        (page("User-agent: *\nAllow: /\n\nUser-agent: MailStencil\nDisallow: /"), "robots"),
        (page("User-agent: *\nDisallow: /\nAllow: /a.png"), "read"),
        (page("User-agent: other\nDisallow: /"), "read"),
        (page("User-agent: *\nDisallow: /\n\nUser-agent: Mail\nAllow: /"), "robots"),
        (page("User-agent: *\rAllow: /\rUser-agent: mailstencil/1.0 # us\rDisallow: /"), "robots"),
        (page("<html>no rules</html>"), "read"),
        (Reply(status=403), "read"),
        (moved(ROBOTS), "read"),
        (moved("https://www.example/rules.txt"), "robots"),
        (Reply(status=500), "unreachable"),
        (Reply(status=429), "unreachable"),
        (Reply("unreachable"), "unreachable"),
        (Reply("forbidden"), "forbidden"),
    ],
)
def test_robots_txt_rules_as_rfc_9309_says(robots, ending):
    pages = {ROBOTS: robots, A: page("SALE"), "https://www.example/rules.txt": page("User-agent: *\nDisallow: /")}
    shell = Shell(pages).want(A).run()
    assert shell.endings == {ending: 1}
    assert any(url == A for *_, url in shell.calls) == (ending == "read")


@pytest.mark.parametrize("path", ["/open/../closed/a.png", "/./closed/a.png", "/open/%2E%2e/closed/a.png"])
def test_a_closed_path_is_closed_in_any_spelling(path):
    shell = Shell({ROBOTS: page("User-agent: *\nDisallow: /closed/")}).want(SITE + path).run()
    assert (shell.endings, shell.asked()) == ({"robots": 1}, ["GET /robots.txt"])


def test_a_run_of_little_patience_sits_out_a_crawl_delay_but_not_a_refusal():
    rules = page("User-agent: *\nCrawl-delay: 30")
    assert Shell({ROBOTS: rules, A: page("1")}).want(A).run(patience=15_000).endings == {"read": 1}
    shell = Shell({ROBOTS: rules, A: Reply(status=503, retry_after=HOUR)}).want(A).run(patience=15_000)
    assert (len(shell.queue), shell.asked()) == (1, ["GET /robots.txt", "HEAD /a.png"])


def test_robots_txt_is_kept_for_a_day():
    shell = Shell({}).want(A).run().want(B).run()
    assert shell.asked().count("GET /robots.txt") == 1
    shell.time += DAY
    assert shell.want(f"{SITE}/c.png").run().asked().count("GET /robots.txt") == 2


def test_a_redirect_answers_to_the_robots_txt_of_its_target():
    rules = page("User-agent: *\nDisallow: /")
    shell = Shell({A: moved("https://cdn.example/a"), "https://cdn.example:443/robots.txt": rules}).want(A).run()
    assert (shell.endings, shell.asked()[-1]) == ({"robots": 1}, "GET https://cdn.example:443/robots.txt")


@pytest.mark.parametrize(
    ("reply", "ending", "requests"),
    [
        (Reply(length=43), "small", 1),
        (Reply("huge"), "huge", 1),
        (Reply(status=404), "missing", 1),
        (Reply(status=403), "missing", 2),
        (moved(A), "redirects", 6),
        (moved("file:///etc/hosts"), "forbidden", 1),
        (moved("inline:ab"), "forbidden", 1),
    ],
)
def test_a_picture_that_cannot_be_had_ends_once_and_is_answered(reply, ending, requests):
    shell = Shell({A: reply}).want(A).run()
    assert (shell.endings, len(shell.calls) - 1) == ({ending: 1}, requests)
    assert [notice.lines for notice in shell.notices] == [[]]


@pytest.mark.parametrize("head", [Reply(status=405), Reply(status=501), Reply(length=0), Reply("unreachable")])
def test_a_server_that_mishandles_head_still_serves(head):
    assert Shell({("HEAD", A): head, A: page("SALE")}).want(A).run().endings == {"read": 1}


@pytest.mark.parametrize(("robots", "pause"), [("", PAUSE), ("User-agent: *\nCrawl-delay: 3", 3000)])
def test_a_host_gets_a_pause_between_requests(robots, pause):
    times = [time for time, *_ in Shell({ROBOTS: page(robots), A: page("1"), B: page("2")}).want(A, B).run().calls]
    assert [after - before for before, after in pairwise(times)] == [pause] * 4


@pytest.mark.parametrize("status", [429, 503])
def test_a_host_that_asks_for_rest_gets_it_and_others_go_on(status):
    other = "https://cdn.example/c.png"
    pages = {A: [Reply(status=status, retry_after=HOUR), page("1")], B: page("2"), other: page("3")}
    shell = Shell(pages, restarts=True).want(A, B, other).run()
    refused, resumed = [time for time, _, url in shell.calls if url in (A, B)][:2]
    assert resumed - refused == HOUR
    assert max(time for time, _, url in shell.calls if url == other) < refused + 1000
    assert shell.endings == {"read": 3}


def test_retries_span_hours_and_restarts_and_count_as_one_failure():
    shell = Shell({A: Reply(status=500)}, restarts=True).want(A).run()
    assert 6 * HOUR < shell.calls[-1][0] - shell.calls[0][0] < DAY
    assert (shell.endings, len(shell.calls)) == ({"unreachable": 1}, 10)


def test_a_dead_hosts_jobs_all_end_within_a_day_at_little_cost():
    shell = Shell({ROBOTS: Reply("unreachable")}).want(*(f"{SITE}/{n}.png" for n in range(200)))
    start = shell.time
    assert shell.run().endings == {"unreachable": 200}
    assert shell.time - start < DAY and len(shell.calls) < 30


def test_a_task_that_was_in_flight_is_done_again_after_a_restart():
    shell = Shell({A: page("SALE")}).want(A)
    assert shell.queue.take(shell.time)
    shell.save()
    assert not PictureQueue(shell.store, KEYS, fetch=False).take(shell.time)
    shell.queue = PictureQueue(shell.store, KEYS, fetch=True)
    assert shell.run().endings == {"read": 1}


def test_a_full_queue_refuses_and_counts(monkeypatch):
    monkeypatch.setattr(queue, "MOST_JOBS", 1)
    assert Shell({A: page("1"), B: page("2")}).want(A, B).run().endings == {"overload": 1, "read": 1}


def test_forgetting_a_domain_drops_its_jobs_and_texts():
    shell = Shell({A: page("SECRET SALE"), B: page("2")}).want(A).run().want(B, f"{SITE}/c.png").want(B, domain="d2")
    assert shell.holds("SECRET SALE") and shell.holds("c.png")
    shell.queue.on_request(PicturesForgotten(domain="d1"), shell.time)
    shell.save()
    assert not shell.holds("SECRET SALE") and not shell.holds("c.png")
    assert [notice.domain for notice in shell.run().notices[1:]] == ["d2"]


URLS = [A, B, ROBOTS, "https://cdn.example/c.png", "https://cdn.example:443/robots.txt"]
REPLIES = st.one_of(
    st.sampled_from([200, 204, 302, 403, 404, 429, 500, 503]).map(lambda status: Reply(status=status)),
    st.sampled_from(["unreachable", "huge", "slow", "forbidden"]).map(Reply),
    (st.sampled_from(URLS) | st.text().map(f"{SITE}/{{}}".format)).map(moved),
    st.text().map(lambda text: page(f"User-agent: *\nDisallow: {text}")),
)


@settings(max_examples=60)
@given(st.dictionaries(st.sampled_from(URLS), st.lists(REPLIES, min_size=1, max_size=4)), st.booleans())
def test_whatever_the_web_says_each_job_ends_once_and_nothing_stays_for_ever(pages, restarts):
    shell = Shell(pages, restarts).want(A, B, URLS[3]).run()
    assert shell.endings.total() == len(shell.notices) == 3
    shell.queue.sweep(shell.time + 31 * DAY)
    shell.save()
    assert not shell.store
