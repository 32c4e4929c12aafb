"""Chooses which of the users' rules gives a mail's fields, and counts each rule's successes.

Invariants:
- Rules rank by what they are attached to: the template, one that it was merged or split from, the m-cluster, the
  domain. Among equals the most successful is first (the clustering paper, 4.4.2). The first that succeeded is used.
- State holds rules' names and counts, and nothing of any mail.
"""

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.rules import RuleHistory, RuleReading, Tally
from ..facet import Context, Facet, Sighting, domain_of, template_key
from ..fields.sources import NAMES, add_fields
from ..state import State
from .index import RuleIndex

PART = "rules"
WINDOW = 20  # latest attempts
FEWEST_ATTEMPTS = 5  # attempts before a rule can be called failing
FAILING_BELOW = 0.8  # the paper's rules succeed on 96% of mail, and on 86% once a cluster has grown too wide for them
MOST_PREDECESSORS = 64


def success(tally: Tally) -> float:
    """The share of a rule's latest attempts that succeeded."""
    return tally.latest.bit_count() / min(tally.attempts, WINDOW) if tally.attempts else 0.0


def _failing(tally: Tally) -> bool:
    return tally.attempts >= FEWEST_ATTEMPTS and success(tally) < FAILING_BELOW


def lineage(state: State, template: str) -> list[str]:
    """This template and those that it was merged or split from, whose rules also apply to it."""
    return [template, *(state.load(template_key(template, PART), RuleHistory)).forebears]


def _name(version: str) -> str:
    return version.rpartition("@")[0]


class RuleSelector(Facet):
    """Gives an event the fields of the best rule that succeeded. The Extractor, which runs next, adds the others."""

    def __init__(self, context: Context, rules: RuleIndex) -> None:
        super().__init__(context)
        self._rules = rules

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        if not sighting.shape.readings:
            return
        template, key = sighting.template, template_key(sighting.template, PART)
        cluster_key = f"d/{domain_of(template)}/{PART}/{sighting.m_cluster}"
        own, cluster = self._history(key), self._history(cluster_key)

        def rank(reading: RuleReading) -> tuple[int, float, int, str]:
            level = 0 if reading.template == template else 1 if reading.template else 2 if reading.m_cluster else 3
            tally = (cluster if reading.m_cluster else own).tallies.get(reading.rule, Tally())
            return level, -success(tally), -tally.successes, reading.rule

        readings = sorted(
            (
                reading
                for reading in sighting.shape.readings
                if reading.template in (None, template, *own.forebears)
                and reading.m_cluster in (None, sighting.m_cluster)
            ),
            key=rank,
        )
        for reading in readings:
            if reading.fields is not None:
                add_fields(event, reading.fields, "rule", trusted=True)
                event.kind = reading.kind or event.kind
                break
        if sighting.teaches and readings:
            before = self._reported(template, own)
            self._count(key, own, readings, sighting)
            self._count(cluster_key, cluster, [reading for reading in readings if reading.m_cluster], sighting)
            if sighting.past_k and before != self._reported(template, own):
                self.context.stale.add(template)

    def _count(self, key: str, history: RuleHistory, readings: list[RuleReading], sighting: Sighting) -> None:
        if not readings:
            return
        # Tallies are kept in order of rank. Those of removed or edited rules are dropped.
        tallies = {reading.rule: history.tallies.get(reading.rule) or Tally() for reading in readings}
        for reading in readings:
            tally, read = tallies[reading.rule], reading.fields is not None
            tally.attempts += 1
            tally.successes += read
            tally.latest = (tally.latest << 1 | read) & ((1 << WINDOW) - 1)
        in_force = {reading.rule for reading in sighting.shape.readings}
        history.tallies = tallies | {rule: tally for rule, tally in history.tallies.items() if rule in in_force}
        self.context.state.put(key, history)

    def _reported(self, template: str, history: RuleHistory) -> tuple[str, bool] | None:
        """The rule that the catalogue names, and whether it is failing.

        A rule of the m-cluster or the domain is left out until it has succeeded on this template.
        """
        for version, tally in history.tallies.items():
            program = self._rules.get(_name(version))
            if program and program.version == version and (tally.successes or program.rule.template == template):
                return version, _failing(tally)
        return None

    def describe(self, entry: Entry) -> None:
        history = self._history(template_key(entry.template, PART))
        if standing := self._reported(entry.template, history):
            version, entry.rule_failing = standing
            entry.rule, entry.rule_success = _name(version), round(success(history.tallies[version]), 3)
            if entry.rule_success and (program := self._rules.get(entry.rule)):
                names = {*entry.fields, *program.rule.fields, *(["custom"] if program.rule.custom else [])}
                entry.fields = [name for name in NAMES if name in names]

    def pins(self, template: str) -> bool:
        attached = self._attached(template)
        return bool(attached) and not attached.isdisjoint(lineage(self.context.state, template))

    def merge(self, source: str, target: str) -> None:
        """Record the merge even if there is no rule yet: one may be written for an id taken from an old event."""
        key, attached = template_key(target, PART), self._attached(target)
        history = self._history(key)
        both = dict.fromkeys([*lineage(self.context.state, source), *history.forebears])
        forebears = [one for one in both if one != target]
        ruled = [one for one in forebears if one in attached]
        history.forebears = ruled + [one for one in forebears if one not in attached][:MOST_PREDECESSORS]
        self.context.state.put(key, history)

    def split(self, source: str, target: str) -> None:
        self.merge(source, target)

    def _attached(self, template: str) -> set[str]:
        return {
            program.rule.template for program in self._rules.of_domain(domain_of(template)) if program.rule.template
        }

    def _history(self, key: str) -> RuleHistory:
        return self.context.state.load(key, RuleHistory)
