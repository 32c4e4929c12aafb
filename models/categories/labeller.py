"""The facet that labels mail. It scores a template's first mails, and then answers from a cached label.

Invariants:
- State holds only numbers and keyed hashes, except for `SharedFeatures`. Those are extracted with every word removed
  that the sample does not prove past k. Training examples are made only of them and of numbers.
- A person's label outranks every score, from the moment that it arrives.
- `offer` is decided for each content (see `offers.py`) and not for the template, unless a person labelled it.
- Features below k are not stored, so a new model or new evidence takes effect with the template's next mail.
- Mail that teaches nothing, such as mail seen before, takes its template's label and changes nothing.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from msgspec import structs

from ...schemas.catalogue import Entry
from ...schemas.event import CATEGORIES, Event
from ...schemas.feedback import AUTHOR_LENGTH, Action, Label
from ...schemas.label_state import Behaviour, CachedLabel, LabelProfile, SharedFeatures
from ...schemas.learning import Example, Vector
from ...schemas.messages import Acted, Forget, Labelled, Notice, Unlabelled
from ...schemas.versions import Unlearn
from ..errors import BadInput
from ..facet import Context, Facet, Sighting, template_key
from ..privacy.keys import Keys
from ..templates.records import resolve
from ..templates.sample import is_milestone
from .behaviour import behaviour_features, merge_behaviour, note_action
from .classifier import Classifier, Judgement, Model
from .mail_features import read_mail
from .names import check_category, check_listed, usual_case
from .offers import BLANK, MAIL_THRESHOLD, TEMPLATE_THRESHOLD, CueFinder
from .reasons import in_plain_words
from .statements import statement_features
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
SHARED_MAILS = 3  # the same few for every template, however large
CONTENTS = 16  # campaigns of one template that may run side by side
OFFER_MEMORY = 64  # mails
LABEL, PROFILE, BEHAVIOUR, SHARED = "label", "label-profile", "label-behaviour", "label-specimens"


def _copy_pin(source: CachedLabel, target: CachedLabel) -> CachedLabel:
    target.pinned, target.pinned_offer = source.pinned, source.pinned_offer
    target.pinned_time, target.pinned_by = source.pinned_time, source.pinned_by
    target.pinned_as_new = source.pinned_as_new
    return target


@lru_cache(maxsize=2)
def _cue_finder(classifier: Classifier, keys: Keys) -> CueFinder:
    """Return the process's one CueFinder. Partitions share it, so that they do not multiply its memory."""
    return CueFinder(classifier.phrases, keys)


@lru_cache(maxsize=4096)
def _judged(model: Model, mails: tuple[Vector, ...], traits: Vector) -> Judgement:
    return model.judge(np.mean([model.score_mail(mail)[0] for mail in mails], axis=0), traits)


class Labeller(Facet):
    """Fills in an event's category, confidence, scores, offer, basis and model."""

    def __init__(self, context: Context, classifier: Classifier) -> None:
        super().__init__(context)
        self.classifier = classifier

    @cached_property
    def _cues(self) -> CueFinder:
        return _cue_finder(self.classifier, self.context.keys)

    @cached_property
    def _declared(self) -> set[str]:
        return set(map(usual_case, self.context.settings.own_categories))

    def on_mail(self, sighting: Sighting, event: Event) -> None:
        key = template_key(sighting.template, LABEL)
        cached = self.context.state.load(key, CachedLabel)
        event.model = self.classifier.model.version
        scored = None
        label: CachedLabel | Judgement = cached
        event.basis = "template"
        if sighting.teaches:
            self.context.state.put(key, cached)
            scored = self._learn(sighting, cached)
            if cached.mails == 1:
                event.basis = "message"
        elif not self._is_current(cached):
            if cached.mails and not sighting.picture_text and (again := self._judge_again(sighting.template, cached)):
                label = again
            else:
                label = self._judge_alone(sighting, cached)
                if cached.mails != 1 and not (cached.mails and cached.category == label.category):
                    event.basis = "message"
        event.category, event.confidence, event.scores = label.category, label.confidence, label.scores
        if cached.pinned is not None:
            event.category, event.confidence, event.basis = cached.pinned, 1.0, "label"
            event.scores = dict.fromkeys(label.scores, 0.0) | {cached.pinned: 1.0}
        if cached.pinned_offer is None:
            event.offer = self._offer(sighting, cached, scored) >= MAIL_THRESHOLD
        else:
            event.offer = cached.pinned_offer
        if event.category not in CATEGORIES and (built_in := self._built_in(event.category, label.scores)):
            sighting.own_category, event.category = event.category, built_in

    def _built_in(self, category: str, scores: dict[str, float]) -> str | None:
        """The built-in category by which the fields of mail in a category of people's own are read."""
        known = [name for name in scores if name in CATEGORIES]
        best = dict(self.classifier.weights.refines).get(category) or max(known, key=scores.__getitem__, default=None)
        return None if best in ("personal", "marketing") else best  # in which few fields are looked for

    def _is_current(self, cached: CachedLabel) -> bool:
        """Whether the label was made by this model, or by one that differs from it only by weak labels."""
        weights = self.classifier.weights
        return cached.model == weights.version or cached.model in weights.follows

    def _judge_again(self, template: str, cached: CachedLabel) -> Judgement | None:
        """A template's label by the model in use, from its stored features. None if it has none."""
        kept = self._shared_features(template)
        if kept is None or not kept.complete:
            return None
        traits = join(pack(self._template_features(template, cached)), kept.address)
        return _judged(self.classifier.model, tuple(kept.mails), traits)

    def _judge_alone(self, sighting: Sighting, cached: CachedLabel) -> Judgement:
        model, traits = self.classifier.model, self.classifier.traits(sighting.shape)
        if cached.mails:
            traits |= self._template_features(sighting.template, cached)
        return model.judge(self.classifier.score_mail(sighting.shape, sighting.picture_text)[0], pack(traits))

    def _learn(self, sighting: Sighting, cached: CachedLabel) -> float | None:
        """Count the mail, and score it if the label needs it. If so, return its chance of being an offer."""
        cached.mails += 1
        note_traffic(cached.traffic, sighting.shape.date)
        score = cached.wanted > 0 or cached.due or cached.model != self.classifier.model.version
        score = score or cached.mails in TRAFFIC_CHECKS
        keep = False
        if sighting.sampled:
            cached.sampled += 1
            cached.past_k += sighting.past_k
            keep = sighting.past_k and is_milestone(cached.past_k, EVERY)
            score = score or is_milestone(cached.sampled, EVERY)
        offer = self._score(sighting, cached) if score else None
        if keep:
            self._keep_shared_features(sighting, cached)
        return offer

    def _score(self, sighting: Sighting, cached: CachedLabel) -> float:
        """Renew the template's label with this mail, and return the mail's chance of being an offer."""
        model, state, template = self.classifier.model, self.context.state, sighting.template
        profile = state.edit(template_key(template, PROFILE), LabelProfile)
        if cached.model != model.version:
            cached.wanted = max(cached.wanted, RESCORED if cached.model else FIRST_SCORED)
            cached.offers = cached.offers if cached.offer_model == model.offer_version else {}
            cached.model, cached.offer_model = model.version, model.offer_version
            profile.scored, profile.odds = 0, [0.0] * len(model.categories)
        extracted = self.classifier.read(sighting.shape, sighting.picture_text)
        odds, offer = model.score_mail(pack(extracted.features))
        profile.scored = min(profile.scored + 1, MEMORY)
        mean = np.array(profile.odds)
        mean += (odds - mean) / profile.scored
        profile.odds = mean.tolist()
        note_mail(profile, extracted, sighting, self.context.keys)
        traits = self._template_features(template, cached) | self.classifier.traits(sighting.shape)
        judgement = model.judge(mean, pack(traits))
        column = model.categories.index(judgement.category)
        if judgement.category != cached.category or abs(judgement.confidence - cached.confidence) >= 0.01:
            self._touch(sighting)
        cached.category, cached.confidence = judgement.category, judgement.confidence
        cached.scores = judgement.scores
        cached.wanted, cached.due = max(cached.wanted - 1, 0), False
        # A feature with a colon in its name quotes the sender.
        reasons = model.reasons("mail", extracted.form, column, 8)
        reasons += model.reasons("template", {n: v for n, v in traits.items() if ":" not in n}, column, 4)
        reasons.sort(key=lambda reason: -reason.weight)
        profile.reasons = [reason.feature for reason in reasons[:4] if reason.weight > 0]
        return offer

    def _touch(self, sighting: Sighting) -> None:
        if sighting.past_k:
            self.context.stale.add(sighting.template)

    def _template_features(self, template: str, cached: CachedLabel) -> Features:
        """Return level two's features, except those of the address. None of them holds text."""
        state = self.context.state
        traits = profile_features(state.load(template_key(template, PROFILE), LabelProfile))
        if behaviour := state.get(template_key(template, BEHAVIOUR), Behaviour):
            traits |= behaviour_features(behaviour, cached.mails)
        return traits | traffic_features(cached.traffic)

    def _offer(self, sighting: Sighting, cached: CachedLabel, scored: float | None) -> float:
        """The chance that the mail is an offer. `scored` is that of this very mail, if it has just been scored."""
        score = 0.0
        if content := self._cues.content(sighting.shape, sighting.picture_text):
            valid = cached.offer_model == self.classifier.model.offer_version or self._is_current(cached)
            known = cached.offers.get(content) if valid else None
            if known is None:
                if scored is None:
                    _, scored = self.classifier.score_mail(sighting.shape, sighting.picture_text)
                known = round(scored, 3)
                if sighting.teaches:
                    cached.offers = dict([*cached.offers.items(), (content, known)][-CONTENTS:])
            score = known
        if sighting.teaches:
            before = cached.offer_mean
            cached.offer_mean += ((score >= MAIL_THRESHOLD) - before) / min(cached.mails, OFFER_MEMORY)
            if (before >= TEMPLATE_THRESHOLD) != (cached.offer_mean >= TEMPLATE_THRESHOLD):
                self._touch(sighting)
        return score

    def _keep_shared_features(self, sighting: Sighting, cached: CachedLabel) -> None:
        """Store the features of the mail's words that k people received, and send an example to the learn stage."""
        if self.withholds(sighting.template) and cached.pinned is None:
            return
        shape, book, key = sighting.shape, self.classifier.phrases, template_key(sighting.template, SHARED)
        shared = self._shared_features(sighting.template) or SharedFeatures(k=self.context.settings.k, complete=True)
        extracted = read_mail(shape, book, keep=sighting.shared)
        vector = pack(extracted.features)
        if any(vector.ids == kept.ids for kept in shared.mails):
            return
        shared.mails = [*shared.mails, vector][-SHARED_MAILS:]
        shared.address = pack(
            address_features(shape, book, sighting.shared) | statement_features(shape, sighting.shared)
        )
        shared.category, shared.source = weak_label(shape, extracted) or (None, None)
        self.context.state.put(key, shared)
        self._send_example(sighting.template, cached, shape.time)

    def _shared_features(self, template: str) -> SharedFeatures | None:
        kept = self.context.state.get(template_key(template, SHARED), SharedFeatures)
        return kept if kept and kept.k >= self.context.settings.k else None

    def _send_example(self, template: str, cached: CachedLabel, time: int) -> None:
        if kept := self._shared_features(template):
            example = Example(
                template=template,
                time=cached.pinned_time if cached.pinned else time,
                category=cached.pinned or kept.category,
                offer=cached.pinned_offer,
                source="person" if cached.pinned else kept.source,
                mails=kept.mails,
                traits=join(pack(self._template_features(template, cached)), kept.address),
                declared=cached.pinned_as_new or cached.pinned in self._declared,
            )
            self.context.outbox.append(example)

    def on_picture(self, template: str, lines: Sequence[str], share: float) -> None:
        """Rescore a template with the text of a picture that `share` of its mails have carried since it appeared."""
        cached, state = self._cached_label(template), self.context.state
        if cached is None:
            return
        score = self.classifier.model.score_mail(pack(self.classifier.read(BLANK, lines).features))[1]
        if score >= MAIL_THRESHOLD:
            cached.offer_mean += share * (1 - cached.offer_mean)
        cached.wanted = max(cached.wanted, RESCORED)
        state.put(template_key(template, LABEL), cached)
        if profile := state.get(template_key(template, PROFILE), LabelProfile):
            profile.scored = min(profile.scored, 1)  # mails scored without the picture soon count for little
            state.put(template_key(template, PROFILE), profile)
        self.context.stale.add(template)

    def on_notice(self, notice: Notice) -> None:
        if isinstance(notice, Labelled):
            self._pin(structs.replace(notice.label, template=self._resolve(notice.label.template)), notice.time)
        elif isinstance(notice, Unlabelled):
            self._unpin(self._resolve(notice.template), notice.time)
        elif isinstance(notice, Acted) and not self.context.settings.frozen:
            self._note(structs.replace(notice.action, template=self._resolve(notice.action.template)))
        elif isinstance(notice, Forget) and notice.domain and not notice.recipient:
            self.context.outbox.append(Unlearn(domain=notice.domain))

    def _resolve(self, template: str) -> str:
        """The template that an id stands for now, after any merges."""
        return resolve(self.context.state, template) or template

    def _cached_label(self, template: str) -> CachedLabel | None:
        return self.context.state.get(template_key(template, LABEL), CachedLabel)

    def _pin(self, label: Label, time: int) -> None:
        check_category(label.category)
        check_listed(label.category, self.context.settings, self.classifier.weights)
        if len(label.author or "") > AUTHOR_LENGTH:
            raise BadInput(f"a label's author has at most {AUTHOR_LENGTH} characters")
        cached = self._cached_label(label.template)
        if cached is None:
            raise BadInput("the label names a template that is not known, or has expired")
        if self.withholds(label.template):
            cached.past_k = 0  # it has no shared features: take the next sampled mail
        cached.pinned, cached.pinned_offer = usual_case(label.category), label.offer
        cached.pinned_time, cached.pinned_by, cached.pinned_as_new = time, label.author, label.new_category
        self._relabelled(label.template, cached, time)

    def _unpin(self, template: str, time: int) -> None:
        cached = self._cached_label(template)
        if cached is None or cached.pinned is None:
            raise BadInput("that template has no label to remove")
        _copy_pin(CachedLabel(), cached)
        self._relabelled(template, cached, time)

    def _relabelled(self, template: str, cached: CachedLabel, time: int) -> None:
        self.context.state.put(template_key(template, LABEL), cached)
        self.context.stale.add(template)
        self._send_example(template, cached, time)

    def _note(self, action: Action) -> None:
        cached, state = self._cached_label(action.template), self.context.state
        if cached is None:
            return  # people act on old mail, long after its template has expired
        behaviour = state.edit(template_key(action.template, BEHAVIOUR), Behaviour)
        if note_action(behaviour, action, self.context.keys, self.classifier.phrases):
            cached.due = True
            state.put(template_key(action.template, LABEL), cached)

    def describe(self, entry: Entry) -> None:
        cached = self._cached_label(entry.template) or CachedLabel()
        profile = self.context.state.load(template_key(entry.template, PROFILE), LabelProfile)
        entry.category, entry.confidence, entry.reasons = (
            cached.category,
            cached.confidence,
            in_plain_words(profile.reasons),
        )
        again = None if self._is_current(cached) else self._judge_again(entry.template, cached)
        if again and again.category not in (cached.category, "personal"):
            entry.category, entry.confidence, entry.reasons = again.category, again.confidence, []
        entry.offer = cached.offer_mean >= TEMPLATE_THRESHOLD if cached.pinned_offer is None else cached.pinned_offer
        if cached.pinned is not None:
            entry.category, entry.confidence, entry.pinned = cached.pinned, 1.0, True
            entry.reasons = ["labelled by a person"]

    def pins(self, template: str) -> bool:
        cached = self._cached_label(template)
        return cached is not None and cached.pinned is not None

    def withholds(self, template: str) -> bool:
        cached = self._cached_label(template)
        return cached is not None and (cached.pinned or cached.category) == "personal"

    def merge(self, source: str, target: str) -> None:
        state = self.context.state
        theirs, ours = self._cached_label(source), self._cached_label(target) or CachedLabel()
        if theirs is None:
            return
        ours.mails, ours.due = ours.mails + theirs.mails, True
        merge_traffic(theirs.traffic, ours.traffic)
        state.put(template_key(target, LABEL), ours)
        profile = state.get(template_key(target, PROFILE), LabelProfile)
        if profile and (other := state.get(template_key(source, PROFILE), LabelProfile)):
            add_spreads(profile, other.measures)
            state.put(template_key(target, PROFILE), profile)
        if actions := state.get(template_key(source, BEHAVIOUR), Behaviour):
            merge_behaviour(actions, state.edit(template_key(target, BEHAVIOUR), Behaviour))
        if state.get(template_key(source, SHARED), SharedFeatures):
            self.context.outbox.append(Example(template=source))
        if ours.pinned is None and theirs.pinned is not None:
            if self.withholds(target):
                ours.past_k = 0  # as in `_pin`
            self._relabelled(target, _copy_pin(theirs, ours), theirs.pinned_time)

    def split(self, source: str, target: str) -> None:
        """Copy a person's label to the new template. All else is learned afresh, since the two differ."""
        cached = self._cached_label(source)
        if cached is not None and cached.pinned is not None:
            self.context.state.put(template_key(target, LABEL), _copy_pin(cached, CachedLabel()))
