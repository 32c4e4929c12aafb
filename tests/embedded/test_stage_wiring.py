"""The facets run in their stated order, and every record that they send on reaches a stage."""

import pytest
from msgspec import Struct

from mailstencil.models.errors import CannotRun
from mailstencil.models.fields.extractor import Extractor
from mailstencil.models.logic import Facets
from mailstencil.models.template_stage import Outcome
from mailstencil.schemas.versions import Unlearn
from mailstencil.streams.api import Stencil
from mailstencil.streams.embedded.runner import Runner
from mailstencil.streams.embedded.state_folder import StateFolder
from mailstencil.streams.kafka.payloads import ROUTES
from tests.support import make_mail

MAIL = make_mail("<p>Your order has shipped</p>")


class Unknown(Struct):
    pass


def test_the_facets_see_a_mail_in_order(monkeypatch):
    seen = []
    for facet in Facets.__annotations__.values():
        monkeypatch.setattr(facet, "on_mail", lambda self, *_: seen.append(type(self).__name__))
    with Stencil() as stencil:
        stencil.classify(MAIL)
    assert seen == ["Pictures", "Labeller", "RuleSelector", "Extractor"]


def test_a_record_without_a_route_stops_the_run_and_commits_nothing(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(Extractor, "on_mail", lambda self, *_: self.context.outbox.append(Unknown()))
        with pytest.raises(CannotRun, match="Unknown"), Stencil(tmp_path) as stencil:
            stencil.classify(MAIL)
    with StateFolder(tmp_path, writable=False) as folder:
        assert folder.templates().scan("", "", 1) == []


def test_the_worker_has_the_same_routes_and_refuses_any_other_record():
    with StateFolder(None) as folder:
        assert Runner(folder).routes.keys() == ROUTES.keys()
    assert len(Outcome(outbox=[Unlearn(domain="ab")]).route(ROUTES)) == 1
    with pytest.raises(CannotRun, match="Unknown"):
        Outcome(outbox=[Unknown()]).route(ROUTES)
