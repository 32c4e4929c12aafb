"""The compose stack's files as the tests read them, and a real Prometheus that runs on its configuration."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

import yaml

from mailstencil.streams.kafka.broker import free_port
from tests.kafka.fixtures import wait_for
from tests.support import ROOT, SECRET, program

COMPOSE = ROOT / "compose"
SECRETS = {"MAILSTENCIL_SECRET": SECRET, "GRAFANA_PASSWORD": "a password for tests only"}
SETTINGS = ("WORKERS", "KAFKA_PORT", "PROMETHEUS_PORT", "GRAFANA_PORT", *SECRETS)


def compose(*args, **variables):
    """Run Compose, which needs no engine to read its file. The user's own .env is left out."""
    plugin = shutil.which("docker") and subprocess.run(["docker", "compose", "version"], capture_output=True)
    command = ["docker", "compose"] if plugin and plugin.returncode == 0 else [program("docker-compose")]
    env = {name: value for name, value in os.environ.items() if name not in SETTINGS} | variables
    line = [*command, "--env-file", os.devnull, *args]
    return subprocess.run(line, cwd=COMPOSE, env=env, capture_output=True, text=True, check=False)


def services(**variables):
    done = compose("--profile", "demo", "--profile", "lmtp", "config", "--format", "json", **SECRETS | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def mounted(service, path):
    """The file of this checkout that a container sees at `path`."""
    [bind] = [one for one in service["volumes"] if one["type"] == "bind" and f"{path}/".startswith(one["target"] + "/")]
    return ROOT / (bind["source"] + path.removeprefix(bind["target"]))


def instructions(word):
    """What follows each of the Dockerfile's instructions of one kind."""
    text = (COMPOSE / "Dockerfile").read_text().replace("\\\n", "")
    return re.findall(rf"^{word} +(.*)", text, re.MULTILINE)


def image_environment():
    return dict(pair.split("=", 1) for line in instructions("ENV") for pair in shlex.split(line))


def dashboards():
    return {path.stem: json.loads(path.read_text()) for path in sorted((COMPOSE / "grafana/dashboards").glob("*.json"))}


def panels():
    return {(name, panel["title"]): panel for name, board in dashboards().items() for panel in board["panels"]}


class Prometheus:
    """Runs on the stack's own files, but is told the workers' ports, as there is no Docker DNS, and is quicker."""

    def __init__(self, folder, ports):
        shutil.copytree(COMPOSE / "prometheus", folder)
        config = yaml.safe_load((folder / "prometheus.yml").read_text())
        [job] = config["scrape_configs"]
        del job["dns_sd_configs"]
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.job, self.address, self.started = job["job_name"], f"127.0.0.1:{free_port()}", int(time.time())
        self.moment = self.started  # queries are about this time
        with (folder / "log").open("w") as log:
            line = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
            self.process = subprocess.Popen([*line, f"--web.listen-address={self.address}"], cwd=folder, stderr=log)

    def ask(self, route, **parameters):
        url = f"http://{self.address}/api/v1/{route}?{urllib.parse.urlencode(parameters)}"
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def answer():
            assert self.process.poll() is None, "Prometheus has exited"
            try:
                with opener.open(url, timeout=60) as response:
                    return json.load(response)
            except urllib.error.HTTPError as error:
                assert error.code == 503, f"{parameters}: {error.read()}"  # 503: still starting
            except urllib.error.URLError:
                return None

        return wait_for(answer, "Prometheus")["data"]

    def advance(self):
        """Move to the latest whole second whose scrapes have all ended, so that answers about it stay the same."""
        self.moment = int(time.time() - 1.2)

    def query(self, expression):
        """Pairs of labels and value."""
        found = self.ask("query", query=expression, time=self.moment)["result"]
        return [(one["metric"], float(one["value"][1])) for one in found]

    def draw(self, target):
        """Run a panel's query as Grafana would, over all the time since the start. Pairs of labels and values."""
        expression = target["expr"].replace("$job", self.job).replace("$__rate_interval", "5m")
        expression = expression.replace("$__range", "30m").replace("$domain", ".+")
        if target["instant"]:
            return [(labels, [value]) for labels, value in self.query(expression)]
        found = self.ask("query_range", query=expression, start=self.started, end=self.moment, step=1)["result"]
        return [(one["metric"], [float(value) for _, value in one["values"]]) for one in found]

    def stop(self):
        self.process.kill()
        self.process.wait()
