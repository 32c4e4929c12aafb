"""The facet that labels mail: it scores a template's first mails, and answers from a cached label after that.

Invariants:
- State holds numbers and keyed hashes. The one exception, `Specimens`, is taken with every word blanked out that the
  sample does not prove past k; examples are made of specimens and numbers alone.
- A person's label outranks every score, from the moment it is heard.
- `offer` belongs to a content, never to the template, unless a person said otherwise.
- Features under k are not stored, so a new model or new evidence takes effect with the template's next mail.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from msgspec import structs

from ...schemas.catalogue import Entry
from ...schemas.event import Event
from ...schemas.feedback import Action, Label
from ...schemas.label_state import Behaviour, CachedLabel, LabelProfile, SharedFeatures
from ...schemas.learning import Example
from ...schemas.messages import Acted, Forget, Labelled, Notice
from ...schemas.versions import Unlearn
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, template_key
from ..privacy.keys import Keys
from ..templates.records import resolve
from .behaviour import behaviour_features, merge_behaviour, note_action
from .classifier import Classifier, Judgement
from .mail_features import MailFeatures, read_mail
from .names import check_category, usual_case
from .offers import BLANK, MAIL_THRESHOLD, TEMPLATE_THRESHOLD, CueFinder
from .template_features import (
    add_spreads,
    address_features,
    merge_traffic,
    note_mail,
    note_traffic,
    profile_features,
    traffic_features,
)
from .vectors import Features, join, pack
from .weak_labels import weak_label

FIRST_SCORED = 4  # mails scored before a new template's label is cached
RESCORED = 2  # and after a new model, which every template pays for
MEMORY = 16  # the mean follows about this many of the latest scored mails
EVERY = 256  # sampled mails between scorings, once doubling the gap has come this far
TRAFFIC_CHECKS = (128, 2048, 32_768)  # mails; traffic tells more as it grows
SPECIMENS = 3  # the same few for every template, however large
CONTENTS = 16  # campaigns of one template that may run side by side
OFFER_MEMORY = 64  # mails
VERDICT, PROFILE, BEHAVIOUR, SPECIMEN = "label", "label-profile", "label-behaviour", "label-specimens"


def _is_milestone(count: int) -> bool:
    return count & (count - 1) == 0 or count % EVERY == 0


@lru_cache(maxsize=2)
def _cue_finder(classifier: Classifier, keys: Keys) -> CueFinder:
    """One serves all the partitions of a process, so that their number does not multiply its memory."""
    return CueFinder(classifier.phrases, keys)


class Labeller(Facet):
    """Fills in an event's category, confidence, scores, offer, basis and model."""

    def __init__(self, context: Context, classifier: Classifier) -> None:
        super().__init__(context)
        self.classifier = classifier

    @cached_property
    def _cues(self) -> CueFinder:
        return _cue_finder(self.classifier, self.context.keys)

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        key = template_key(sighting.template, VERDICT)
        verdict = self.context.state.load(key, CachedLabel)
        event.model = self.classifier.model.version
        reading = None
        label: CachedLabel | Judgement = verdict
        event.basis = "template"
        if sighting.teaches:
            self.context.state.put(key, verdict)
            reading = self._learn(sighting, verdict)
            if verdict.mails == 1:
                event.basis = "message"
        elif verdict.model != event.model:
            label, event.basis = self.classifier.score(sighting.shape, sighting.picture_text), "message"
        event.category, event.confidence, event.scores = label.category, label.confidence, label.scores
        if verdict.pinned is not None:
            event.category, event.confidence, event.basis = verdict.pinned, 1.0, "label"
            event.scores = dict.fromkeys(label.scores, 0.0) | {verdict.pinned: 1.0}
        if verdict.pinned_offer is None:
            event.offer = self._offer(sighting, verdict, reading) >= MAIL_THRESHOLD
        else:
            event.offer = verdict.pinned_offer

    def _learn(self, sighting: Sighting, verdict: CachedLabel) -> MailFeatures | None:
        """Count the mail, and score it if the label needs it."""
        verdict.mails += 1
        note_traffic(verdict.traffic, sighting.shape.date)
        score = verdict.wanted > 0 or verdict.due or verdict.model != self.classifier.model.version
        score = score or verdict.mails in TRAFFIC_CHECKS
        keep = False
        if sighting.sampled:
            verdict.sampled += 1
            verdict.past_k += sighting.past_k
            keep = sighting.past_k and _is_milestone(verdict.past_k)
            score = score or _is_milestone(verdict.sampled)
        reading = self._score(sighting, verdict) if score else None
        if keep:
            self._keep_specimen(sighting, verdict)
        return reading

    def _score(self, sighting: Sighting, verdict: CachedLabel) -> MailFeatures:
        model, state, template = self.classifier.model, self.context.state, sighting.template
        profile = state.edit(template_key(template, PROFILE), LabelProfile)
        if verdict.model != model.version:
            verdict.wanted = max(verdict.wanted, RESCORED if verdict.model else FIRST_SCORED)
            verdict.model, verdict.offers = model.version, {}
            profile.scored, profile.odds = 0, [0.0] * len(model.categories)
        reading = self.classifier.read(sighting.shape, sighting.picture_text)
        odds, _ = model.score_mail(pack(reading.features))
        profile.scored = min(profile.scored + 1, MEMORY)
        mean = np.array(profile.odds)
        mean += (odds - mean) / profile.scored
        profile.odds = mean.tolist()
        note_mail(profile, reading, sighting, self.context.keys)
        traits = self._traits(template, verdict) | address_features(sighting.shape, self.classifier.phrases)
        judgement = model.judge(mean, pack(traits))
        column = model.categories.index(judgement.category)
        if judgement.category != verdict.category or abs(judgement.confidence - verdict.confidence) >= 0.01:
            self._touch(sighting)
        verdict.category, verdict.confidence = judgement.category, judgement.confidence
        verdict.scores = judgement.scores
        verdict.wanted, verdict.due = max(verdict.wanted - 1, 0), False
        # A trait with a colon in its name quotes the sender.
        reasons = model.reasons("mail", reading.form, column, 8)
        reasons += model.reasons("template", {n: v for n, v in traits.items() if ":" not in n}, column, 4)
        reasons.sort(key=lambda reason: -reason.weight)
        profile.reasons = [reason.feature for reason in reasons[:4] if reason.weight > 0]
        return reading

    def _touch(self, sighting: Sighting) -> None:
        if sighting.past_k:
            self.context.stale.add(sighting.template)

    def _traits(self, template: str, verdict: CachedLabel) -> Features:
        """Level two's features, but for the address. None of them holds text."""
        state = self.context.state
        traits = profile_features(state.load(template_key(template, PROFILE), LabelProfile))
        if behaviour := state.get(template_key(template, BEHAVIOUR), Behaviour):
            traits |= behaviour_features(behaviour, verdict.mails)
        return traits | traffic_features(verdict.traffic)

    def _offer(self, sighting: Sighting, verdict: CachedLabel, reading: MailFeatures | None) -> float:
        score = 0.0
        if content := self._cues.content(sighting.shape, sighting.picture_text):
            cached = verdict.offers.get(content) if verdict.model == self.classifier.model.version else None
            if cached is None:
                reading = reading or self.classifier.read(sighting.shape, sighting.picture_text)
                cached = round(self.classifier.model.score_mail(pack(reading.features))[1], 3)
                if sighting.teaches:
                    verdict.offers = dict([*verdict.offers.items(), (content, cached)][-CONTENTS:])
            score = cached
        if sighting.teaches:
            before = verdict.offer_mean
            verdict.offer_mean += (score - before) / min(verdict.mails, OFFER_MEMORY)
            if (before >= TEMPLATE_THRESHOLD) != (verdict.offer_mean >= TEMPLATE_THRESHOLD):
                self._touch(sighting)
        return score

    def _keep_specimen(self, sighting: Sighting, verdict: CachedLabel) -> None:
        if self.withholds(sighting.template) and verdict.pinned is None:
            return
        shape, book, key = sighting.shape, self.classifier.phrases, template_key(sighting.template, SPECIMEN)
        specimens = self._specimens(sighting.template) or SharedFeatures(k=self.context.settings.k)
        reading = read_mail(shape, book, keep=sighting.shared)
        vector = pack(reading.features)
        if any(vector.ids == kept.ids for kept in specimens.mails):
            return
        specimens.mails = [*specimens.mails, vector][-SPECIMENS:]
        specimens.address = pack(address_features(shape, book, sighting.shared))
        specimens.category, specimens.source = weak_label(shape, reading) or (None, None)
        self.context.state.put(key, specimens)
        self._send_example(sighting.template, verdict, shape.time)

    def _specimens(self, template: str) -> SharedFeatures | None:
        kept = self.context.state.get(template_key(template, SPECIMEN), SharedFeatures)
        return kept if kept and kept.k >= self.context.settings.k else None

    def _send_example(self, template: str, verdict: CachedLabel, time: int) -> None:
        if kept := self._specimens(template):
            example = Example(
                template=template,
                time=time,
                category=verdict.pinned or kept.category,
                offer=verdict.pinned_offer,
                source="person" if verdict.pinned else kept.source,
                mails=kept.mails,
                traits=join(pack(self._traits(template, verdict)), kept.address),
            )
            self.context.outbox.append(example)

    def on_picture(self, template: str, lines: Sequence[str], share: float) -> None:
        """Take the text, past k, of a picture that `share` of the template's mails have carried since it appeared."""
        verdict, state = self._verdict(template), self.context.state
        if verdict is None:
            return
        score = self.classifier.model.score_mail(pack(self.classifier.read(BLANK, lines).features))[1]
        if score >= MAIL_THRESHOLD:
            verdict.offer_mean += share * max(score - verdict.offer_mean, 0)
        verdict.wanted = max(verdict.wanted, RESCORED)
        state.put(template_key(template, VERDICT), verdict)
        if profile := state.get(template_key(template, PROFILE), LabelProfile):
            profile.scored = min(profile.scored, 1)  # mails scored without the picture soon count for little
            state.put(template_key(template, PROFILE), profile)
        self.context.stale.add(template)

    def on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Labelled):
            self._pin(structs.replace(notice.label, template=self._heir(notice.label.template)), notice.time)
        elif isinstance(notice, Acted) and not self.context.settings.frozen:
            self._note(structs.replace(notice.action, template=self._heir(notice.action.template)))
        elif isinstance(notice, Forget) and notice.domain and not notice.recipient:
            self.context.outbox.append(Unlearn(domain=notice.domain))

    def _heir(self, template: str) -> str:
        """The template that an id stands for now, after any merges."""
        return resolve(self.context.state, template) or template

    def _verdict(self, template: str) -> CachedLabel | None:
        return self.context.state.get(template_key(template, VERDICT), CachedLabel)

    def _pin(self, label: Label, time: int) -> None:
        check_category(label.category)
        verdict = self._verdict(label.template)
        if verdict is None:
            raise BadInput("the label names a template that is not known, or has expired")
        if self.withholds(label.template):
            verdict.past_k = 0  # it has no specimens: take the next sampled mail
        verdict.pinned = usual_case(label.category)
        verdict.pinned_offer = label.offer
        self.context.state.put(template_key(label.template, VERDICT), verdict)
        self.context.stale.add(label.template)
        self._send_example(label.template, verdict, time)

    def _note(self, action: Action) -> None:
        verdict, state = self._verdict(action.template), self.context.state
        if verdict is None:
            return  # people act on old mail, long after its template has expired
        behaviour = state.edit(template_key(action.template, BEHAVIOUR), Behaviour)
        if note_action(behaviour, action, self.context.keys, self.classifier.phrases):
            verdict.due = True
            state.put(template_key(action.template, VERDICT), verdict)

    def describe(self, entry: Entry) -> None:
        verdict = self._verdict(entry.template) or CachedLabel()
        profile = self.context.state.load(template_key(entry.template, PROFILE), LabelProfile)
        entry.category, entry.confidence, entry.reasons = verdict.category, verdict.confidence, profile.reasons
        entry.offer = verdict.offer_mean >= TEMPLATE_THRESHOLD if verdict.pinned_offer is None else verdict.pinned_offer
        if verdict.pinned is not None:
            entry.category, entry.confidence, entry.pinned = verdict.pinned, 1.0, True
            entry.reasons = ["labelled by a person"]

    def pins(self, template: str) -> bool:
        verdict = self._verdict(template)
        return verdict is not None and verdict.pinned is not None

    def withholds(self, template: str) -> bool:
        verdict = self._verdict(template)
        return verdict is not None and (verdict.pinned or verdict.category) == "personal"

    def merge(self, source: str, target: str) -> None:
        state = self.context.state
        theirs, ours = self._verdict(source), self._verdict(target) or CachedLabel()
        if theirs is None:
            return
        ours.mails, ours.due = ours.mails + theirs.mails, True
        merge_traffic(theirs.traffic, ours.traffic)
        state.put(template_key(target, VERDICT), ours)
        profile = state.get(template_key(target, PROFILE), LabelProfile)
        if profile and (other := state.get(template_key(source, PROFILE), LabelProfile)):
            add_spreads(profile, other.measures)
            state.put(template_key(target, PROFILE), profile)
        if actions := state.get(template_key(source, BEHAVIOUR), Behaviour):
            merge_behaviour(actions, state.edit(template_key(target, BEHAVIOUR), Behaviour))
        if state.get(template_key(source, SPECIMEN), SharedFeatures):
            self.context.outbox.append(Example(template=source))
        if ours.pinned is None and theirs.pinned is not None:
            self._pin(Label(template=target, category=theirs.pinned, offer=theirs.pinned_offer), 0)

    def split(self, source: str, target: str) -> None:
        """A person's label follows. All else is learned afresh, as the parts were found to differ."""
        verdict = self._verdict(source)
        if verdict is not None and verdict.pinned is not None:
            pinned = CachedLabel(pinned=verdict.pinned, pinned_offer=verdict.pinned_offer)
            self.context.state.put(template_key(target, VERDICT), pinned)
