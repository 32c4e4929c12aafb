"""compose.yaml as Compose reads it, and whether the files that it mounts agree with it."""

import re
import subprocess
import tomllib
from importlib import import_module

import pytest
import yaml

from mailstencil.streams.kafka.broker import VERSION
from mailstencil.streams.kafka.process import DRAIN_SECONDS
from tests.ops import stack
from tests.support import ROOT


@pytest.fixture(scope="module")
def services():
    return stack.services()


@pytest.mark.parametrize("missing", stack.SECRETS)
def test_it_has_no_default_secret(missing):
    done = stack.compose("config", **stack.SECRETS | {missing: ""})
    assert done.returncode
    assert missing in done.stderr and "docs/compose.md" in done.stderr


def test_the_documented_command_makes_the_secrets_once(tmp_path):
    [command] = re.findall(r"^\(umask .*", (ROOT / "docs/compose.md").read_text(), re.MULTILINE)
    made = []
    for _ in range(2):
        subprocess.run(["sh", "-c", command], cwd=tmp_path, capture_output=True, check=False)
        made.append((tmp_path / ".env").read_text())
    assert made[0] == made[1]
    assert re.findall(r"(\w+)=[0-9a-f]{24,}\n", made[0]) == ["MAILSTENCIL_SECRET", "GRAFANA_PASSWORD"]


def test_the_demo_feed_starts_only_when_asked():
    started = stack.compose("config", "--services", **stack.SECRETS).stdout.split()
    assert sorted(started) == ["app", "grafana", "kafka", "prometheus", "worker"]


def test_images_are_pinned_and_kafka_is_the_one_tested(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    images += [line.split()[0] for line in stack.instructions("FROM")]
    assert all(re.search(r":v?\d+\.\d+\.\d+", image) for image in images)
    assert f"apache/kafka:{VERSION}" in images


def test_ports_are_on_loopback_and_can_be_moved():
    names = ("KAFKA", "PROMETHEUS", "GRAFANA", "LMTP", "APP")
    services = stack.services(**{f"{name}_PORT": str(port) for port, name in enumerate(names, 1001)})
    ports = {(port["host_ip"], port["published"]) for one in services.values() for port in one.get("ports", ())}
    assert ports == {("127.0.0.1", port) for port in ("1001", "1002", "1003", "1004", "1005")}
    assert "OUTSIDE://127.0.0.1:1001" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]


def test_each_server_has_a_health_check_and_a_volume_for_its_data(services):
    for name in ("kafka", "prometheus", "grafana"):
        assert services[name]["healthcheck"]["test"]
        assert [one["source"] for one in services[name]["volumes"] if one["type"] == "volume"] == [name]
    for service in services.values():
        for bind in (one for one in service["volumes"] if one["type"] == "bind"):
            assert bind["read_only"] and stack.mounted(service, bind["target"]).exists()


def test_postfix_is_set_to_deliver_where_the_lmtp_service_listens(services):
    command, [port] = services["lmtp"]["command"], services["lmtp"]["ports"]
    given = import_module("mailstencil.streams.cli.lmtp").command.make_context("lmtp", command[1:]).params
    assert (command[0], given["port"]) == ("lmtp", port["target"])
    assert f"lmtp:inet:[{port['host_ip']}]:{port['published']}" in (stack.COMPOSE / "postfix/main.cf").read_text()


def test_the_app_has_a_token_and_is_checked_on_its_own_port(services):
    app = services["app"]
    assert app["environment"]["MAILSTENCIL_TOKEN"] == stack.SECRETS["GRAFANA_PASSWORD"]
    assert app["command"][-1] == app["environment"]["MAILSTENCIL_WEB_PORT"] == str(app["ports"][0]["target"])


def test_workers_scale_and_are_not_root():
    worker = stack.services(WORKERS="5")["worker"]
    assert worker["deploy"]["replicas"] == 5
    assert not worker.keys() & {"ports", "container_name", "user"}
    [state] = [one for one in worker["volumes"] if one["type"] == "volume"]
    assert "source" not in state  # replicas would share a named one
    assert f'"--state", "{state["target"]}"' in stack.instructions("CMD")[0]
    assert int(worker["stop_grace_period"].removesuffix("s")) > DRAIN_SECONDS
    assert int(stack.instructions("USER")[-1]) > 0


def test_prometheus_finds_the_workers_and_grafana_finds_prometheus_and_the_dashboards(services):
    prometheus, grafana = services["prometheus"], services["grafana"]
    config = yaml.safe_load(stack.mounted(prometheus, prometheus["command"][0].partition("=")[2]).read_text())
    [lookup] = config["scrape_configs"][0]["dns_sd_configs"]
    assert (lookup["names"], lookup["port"]) == (["worker"], int(stack.image_environment()["MAILSTENCIL_WEB_PORT"]))

    def provisioned(kind):
        [path] = stack.mounted(grafana, f"/etc/grafana/provisioning/{kind}").iterdir()
        return yaml.safe_load(path.read_text())

    [source] = provisioned("datasources")["datasources"]
    assert source["url"] == f"http://prometheus:{prometheus['ports'][0]['target']}"
    assert source["jsonData"]["timeInterval"] == config["global"]["scrape_interval"]
    [provider] = provisioned("dashboards")["providers"]
    assert len(list(stack.mounted(grafana, provider["options"]["path"]).glob("*.json"))) == 4
    assert stack.mounted(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]).is_file()


def test_the_sample_settings_are_flags_of_the_worker():
    settings = tomllib.loads(
        "\n".join(re.findall(r"# ([\w-]+ = .*)", (stack.COMPOSE / "mailstencil.toml").read_text()))
    )
    flags = {flag for param in import_module("mailstencil.streams.cli.worker").command.params for flag in param.opts}
    assert settings and {f"--{name}" for name in settings} <= flags


def test_the_builder_gets_all_that_the_package_is_made_of():
    kept = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    folders = re.findall(r'"(\w+)"', re.search(r"FOLDERS = .*", (ROOT / "setup.py").read_text())[0])
    assert {*folders, "pyproject.toml", "setup.py", "constraints.txt", "README.md"} <= set(kept)
    assert all((ROOT / name).exists() for name in kept)
