"""The queue of pictures to fetch and read (image paper, 3.3). It hands out tasks, and the caller does the I/O.

A *job* is one picture's way through the queue, a *task* is one step of it, and an *ending* is its outcome. A
*content* is a picture's bytes, which several URLs may share.

A URL goes through robots.txt, HEAD and GET, one request a task, and each redirect through robots.txt again.

Invariants:
- A picture has one job however many domains want it, and a content is recognised once whatever its sources.
- A host has at most one request in flight, and none before `Host.free`.
- Every job ends in exactly one counted ending, and one notice for each domain that wants it.
- Jobs are in state and tasks in flight are not, so a new queue over the same store does those tasks again.
- A URL is kept only while its job lasts.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from ...schemas.images import Answer, Ending, Job, Kept, PicturesForgotten, Request, Text
from ...schemas.mail import DAY
from ...schemas.messages import PictureRead
from ..privacy.keys import Keys
from ..state import Changes, State, Store
from .pictures import INLINE
from .politeness import REDIRECTS, Politeness, Site, site_of
from .tasks import Call, Extract, Recognise, Reply, Task
from .ttl_store import TtlStore

JOBS, ANSWERS, TEXTS, TOLD = "job/", "answer/", "text/", "told/"
MOST_JOBS = 10_000  # an hour or two of OCR
MAX_IN_FLIGHT = 8  # pictures on their way or waiting for OCR, which bounds memory
RETRY_SECONDS = (2, 8, 60, 600, 3600, 3 * 3600, 6 * 3600)  # ten hours in all
GIVE_UP = DAY // 2  # a little longer than the retries
SMALLEST_BYTES = 600  # a line of text in a two-colour GIF takes more
FRESH = 5 * DAY  # text from a URL: less than the week between two campaigns that may use one address
KEPT = 30 * DAY  # contents, and endings that asking again is unlikely to change
TRANSIENT: tuple[Ending, ...] = ("robots", "forbidden", "unreachable", "overload")  # these hold for a day


@dataclass(slots=True)
class Progress:
    """What the queue has done since the last call. The caller must commit the changes and notices together."""

    changes: Changes = field(default_factory=dict)
    notices: list[PictureRead] = field(default_factory=list)
    endings: Counter[Ending] = field(default_factory=Counter)


class PictureQueue:
    """Schedules the jobs. With `fetch` off, stored jobs for URLs are left alone and new requests are dropped."""

    def __init__(self, store: Store, keys: Keys, *, fetch: bool) -> None:
        self._state = state = State(store)
        self._store = TtlStore(state)
        self._politeness = Politeness(self._store, keys)
        self._keys = keys
        self._fetch = fetch
        jobs = {key.removeprefix(JOBS): state.get(key, Job) for key in state.scan(JOBS)}
        self._jobs = {name: job for name, job in jobs.items() if job and (fetch or job.url.startswith(INLINE))}
        self._in_flight: dict[str, Task] = {}
        self._contents: dict[str, bytes] = {}  # waiting for OCR
        self._progress = Progress()

    def __len__(self) -> int:
        return len(self._jobs)

    def __contains__(self, picture: str) -> bool:
        return picture in self._jobs

    def on_request(self, request: Request, time: int) -> None:
        if isinstance(request, PicturesForgotten):
            self._forget(request.domain)
        elif job := self._jobs.get(request.picture):
            job.domains, job.origin = list(dict.fromkeys([*job.domains, request.domain])), request.origin
            self._state.put(JOBS + request.picture, job)
        elif self._fetch or request.source.startswith(INLINE):
            job = Job(url=request.source, origin=request.origin, domains=[request.domain], since=time)
            self._add(request.picture, job, time)

    def take(self, time: int) -> list[Task]:
        """Return the tasks to start. The caller must pass the result of each to `reply`."""
        tasks = self._next_to_recognise(time)
        calls = (task for task in self._in_flight.values() if isinstance(task, Call))
        busy = {site.host for call in calls if (site := site_of(call.wanted))}
        for name, job in list(self._jobs.items()):
            if len(self._in_flight) + len(self._contents) >= MAX_IN_FLIGHT:
                break
            if job.due <= time and name not in self._in_flight and name not in self._contents:
                inline = job.url.startswith(INLINE)
                if task := Extract(name, job.url, job.origin) if inline else self._next_call(name, job, busy, time):
                    self._in_flight[name] = task
                    tasks.append(task)
        return tasks

    def reply(self, task: Task, reply: Reply, time: int) -> None:
        name = task.picture
        del self._in_flight[name]
        job = self._jobs.get(name)  # None if it was forgotten meanwhile
        if isinstance(task, Call):
            self._take_response(task, job, reply, time)
        elif job is None:
            pass
        elif reply.failure:
            self._end(name, job, reply.failure, time)
        elif isinstance(task, Extract):
            self._contents[name] = reply.body
        else:
            text = Text(lines=list(reply.lines))
            self._end(name, job, "read" if text.lines else "blank", time, self._content_name(task.content), text)

    def has_work_within(self, pictures: Iterable[str] | None, time: int, patience: int) -> bool:
        """Whether a job for one of these pictures (None means any) can advance within `patience` milliseconds.

        Waiting for a host's Crawl-delay counts as advancing, however long it is, since a later run would wait as
        long.
        """
        for name in self._jobs if pictures is None else filter(self._jobs.__contains__, pictures):
            job = self._jobs[name]
            site = None if name in self._in_flight or name in self._contents else site_of(job.url)
            if site is None:
                return True
            wait = self._politeness.free_at(site, time) - time
            if job.due - time <= patience and (wait <= patience or wait <= self._politeness.crawl_delay(site, time)):
                return True
        return False

    def sweep(self, time: int) -> None:
        self._store.sweep(time)

    def progress(self) -> Progress:
        """Return what was done. Apply its changes to the store before calling any other method."""
        progress, self._progress = self._progress, Progress()
        progress.changes = self._state.take_changes()
        return progress

    def _add(self, name: str, job: Job, time: int) -> None:
        answer = self._store.get(ANSWERS + name, Answer, time)
        text = self._store.get(TEXTS + answer.content, Text, time) if answer and answer.content else None
        if answer and (text or not answer.content):
            self._notify(name, job, answer, text)
        elif len(self._jobs) >= MOST_JOBS:
            self._end(name, job, "overload", time)
        else:
            self._jobs[name] = job
            self._state.put(JOBS + name, job)

    def _next_to_recognise(self, time: int) -> list[Task]:
        """Start at most one OCR task at a time, so that the second of two equal contents reuses the first's text."""
        while self._contents and not any(isinstance(task, Recognise) for task in self._in_flight.values()):
            name = next(iter(self._contents))
            content = self._contents.pop(name)
            content_name = self._content_name(content)
            if text := self._store.get(TEXTS + content_name, Text, time):
                self._end(name, self._jobs[name], "cached", time, content_name, text)
            else:
                self._in_flight[name] = Recognise(name, content)
                return [self._in_flight[name]]
        return []

    def _next_call(self, name: str, job: Job, busy: set[str], time: int) -> Call | None:
        site = site_of(job.url)
        if site is None:
            self._end(name, job, "forbidden", time)
        elif site.host not in busy:
            robots = self._politeness.robots_wanted(site, time)
            if not robots and not self._politeness.allows(site, job.url, time):
                self._end(name, job, "robots", time)
                return None
            busy.add(site.host)
            if self._politeness.free_at(site, time) <= time:
                return Call(name, "GET" if robots or job.sized else "HEAD", robots or job.url, job.url, bool(robots))
        return None

    def _take_response(self, call: Call, job: Job | None, reply: Reply, time: int) -> None:
        site = site_of(call.wanted)
        assert site is not None
        usable = not call.robots or self._politeness.take_robots(site, reply, time)
        self._politeness.answered(site, reply, time)
        if job is None or (call.robots and usable):
            return
        if call.robots:
            ending: Ending | None = "forbidden" if reply.failure == "forbidden" else "unreachable"
        else:
            ending = self._advance(call, job, reply)
        if ending == "unreachable" and job.failures < len(RETRY_SECONDS):
            job.due = time + 1000 * RETRY_SECONDS[job.failures]
            job.failures, ending = job.failures + 1, None
        if ending:
            self._end(call.picture, job, ending, time)
        else:
            self._state.put(JOBS + call.picture, job)
        if reply.failure == "unreachable" or reply.status in (429, 503):
            self._give_up(site, time)

    def _give_up(self, site: Site, time: int) -> None:
        """End a backed-off host's old jobs. With one try an hour among them, they would stay for months."""
        for name, job in list(self._jobs.items()):
            other = site_of(job.url) if time - job.since > GIVE_UP and name not in self._contents else None
            if other and other.host == site.host and name not in self._in_flight:
                self._end(name, job, "unreachable", time)

    def _advance(self, call: Call, job: Job, reply: Reply) -> Ending | None:
        """Update a job with the reply to its HEAD or GET. Return an ending if it cannot continue."""
        if reply.failure:
            job.sized = True  # some servers drop HEAD, so a retry starts with GET
            return reply.failure
        if reply.is_redirect:
            if site_of(reply.location) is None:
                return "forbidden"
            job.url, job.redirects = reply.location, job.redirects + 1
            return "redirects" if job.redirects > REDIRECTS else None
        if call.method == "HEAD" and reply.status not in (404, 410, 429, 503):
            job.sized = True  # also after a refusal: some servers serve only GET
            return "small" if reply.status == 200 and 0 < reply.length < SMALLEST_BYTES else None
        if reply.status != 200:
            return "unreachable" if reply.is_transient else "missing"
        self._contents[call.picture] = reply.body
        return None

    def _end(self, name: str, job: Job, ending: Ending, time: int, content: str = "", text: Text | None = None) -> None:
        self._jobs.pop(name, None)
        self._state.delete(JOBS + name)
        self._progress.endings[ending] += 1
        inline = job.url.startswith(INLINE)
        holds = DAY if ending in TRANSIENT else FRESH if text and text.lines and not inline else KEPT
        answer = Answer(content=content, until=time + holds)
        # Not kept where the trouble is on our side: the next run may have an allow-list, or the mail in hand.
        if ending not in ("forbidden", "overload") and not (inline and ending in TRANSIENT):
            self._store.put(ANSWERS + name, answer, answer.until)
        if text:
            self._store.put(TEXTS + content, text, time + KEPT)
        self._notify(name, job, answer, text)

    def _notify(self, name: str, job: Job, answer: Answer, text: Text | None) -> None:
        """Send a job's result to each domain that asked for it."""
        until = 0 if text and job.url.startswith(INLINE) else answer.until
        for domain in job.domains:
            lines = list(text.lines) if text else []
            self._progress.notices.append(PictureRead(domain=domain, picture=name, lines=lines, until=until))
            if text and lines:
                self._store.put(f"{TOLD}{domain}/{answer.content}", Kept(), text.until)

    def _forget(self, domain: str) -> None:
        """Drop a domain's jobs and texts. A text is dropped even if another domain got it, which has its own copy."""
        for key in self._state.scan(JOBS):
            name = key.removeprefix(JOBS)
            job = self._jobs.get(name) or self._state.get(key, Job)
            if job and domain in job.domains:
                job.domains.remove(domain)
                self._state.put(key, job if job.domains else None)
                if not job.domains:
                    self._jobs.pop(name, None)
                    self._contents.pop(name, None)
        for key in self._state.scan(f"{TOLD}{domain}/"):
            self._store.delete(TEXTS + key.rpartition("/")[2], Text)
            self._store.delete(key, Kept)

    def _content_name(self, content: bytes) -> str:
        return self._keys.name("content", sha256(content).hexdigest())
