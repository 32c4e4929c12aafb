"""The dashboards and alert rules as files. test_live.py runs their queries."""

import re
import subprocess

import pytest
import yaml

from compose.dashboards import generated, queries
from mailstencil.streams.metrics import declared
from tests.ops.stack import COMPOSE, dashboards, panels
from tests.support import ROOT, program

RULES = COMPOSE / "prometheus/alerts.yml"
RULE_TESTS = ROOT / "tests/ops/alerts_test.yml"


def test_generated_files_equal_their_source():
    made = generated.files()
    stale = [path.name for path, text in made.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python -m compose.dashboards"
    assert set((COMPOSE / "grafana/dashboards").iterdir()) <= made.keys()


@pytest.mark.parametrize("board", dashboards().values(), ids=dashboards())
def test_a_dashboard_opens_with_numbers_and_explains_each_panel(board):
    assert [panel["type"] for panel in board["panels"] if panel["gridPos"]["y"] == 0] == ["stat"] * 6
    variables = {
        "__range",
        "__rate_interval",
        "__value",
        *(variable["name"] for variable in board["templating"]["list"]),
    }
    cells = []
    for panel in board["panels"]:
        assert panel["description"].endswith(".") and panel["fieldConfig"]["defaults"]["unit"]
        assert set(re.findall(r"\$\{?(\w+)", str(panel))) <= variables
        assert all("$job" in target["expr"] for target in panel["targets"])
        at = panel["gridPos"]
        cells += [(at["x"] + x, at["y"] + y) for x in range(at["w"]) for y in range(at["h"])]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)], (
        "panels overlap or leave a gap"
    )
    for key in ("id", "title"):
        assert len({panel[key] for panel in board["panels"]}) == len(board["panels"])


def test_panels_show_every_metric_and_alerts_use_no_other():
    def used(text):
        return {re.sub("_(bucket|sum|count)$", "", name) for name in re.findall(r"\bmailstencil_\w+", text)}

    names = {metric.name for section in declared.SECTIONS.values() for metric in section}
    assert used(str(dashboards())) == names
    assert set(re.findall(r"(?<!:)\bmailstencil_\w+", RULES.read_text().replace("_bucket", ""))) <= names


def test_a_query_cannot_ask_for_a_label_that_is_not_declared():
    with pytest.raises(ValueError, match="has no grain"):
        queries.series(declared.CLUSTERS, grain="x")
    with pytest.raises(KeyError):
        queries.series(declared.CLUSTERS, size="1")


def promtool(*args):
    done = subprocess.run([program("promtool"), *args], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_partition_that_two_workers_show_counts_once(tmp_path):
    [target] = panels()["clusters", "x-clusters"]["targets"]
    shown = [("a", 0, 10), ("b", 0, 10), ("b", 1, 5)]
    series = 'mailstencil_clusters{{job="j", grain="x_cluster", instance="{}", partition="{}"}}'
    test = {
        "interval": "1m",
        "input_series": [{"series": series.format(*labels), "values": str(count)} for *labels, count in shown],
        "promql_expr_test": [{"expr": target["expr"].replace("$job", "j"), "exp_samples": [{"value": 15}]}],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")


def test_prometheus_takes_its_configuration():
    promtool("check", "config", COMPOSE / "prometheus/prometheus.yml")


def test_each_alert_fires_when_it_should_and_not_otherwise():
    promtool("test", "rules", RULE_TESTS)
    alerts = re.findall(r"alert: (\w+)", RULES.read_text())
    assert set(re.findall(r'alertname="(\w+)"', RULE_TESTS.read_text())) == set(alerts)
