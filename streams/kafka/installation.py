"""Finds Java, and has Maven fetch Apache Kafka's jars once."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ...models.errors import CannotRun
from ..locks import lock

VERSION = "4.1.1"
JAVA = 17
INSTALL = (
    f"install Java {JAVA} or later and Maven (Debian, Ubuntu: apt install default-jre-headless maven; "
    "macOS: brew install maven), or run Kafka in Docker: see compose/"
)
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>mailstencil</groupId><artifactId>broker</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
</dependency><dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
</dependency></dependencies></project>"""


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    for path in filter(None, [home and shutil.which("java", path=Path(home, "bin")), shutil.which("java")]):
        said = subprocess.run([path, "-version"], capture_output=True, text=True, check=False).stderr
        if (version := re.search(r'version "(\d+)', said)) and int(version[1]) >= JAVA:
            return path
    raise CannotRun(f"Kafka needs Java {JAVA}, which was not found: {INSTALL}")


def jars() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mailstencil"
    folder = cache / f"kafka-{VERSION}"
    if folder.is_dir():
        return folder
    if not shutil.which("mvn"):
        raise CannotRun(f"Maven, which fetches Kafka, was not found: {INSTALL}")
    print(f"Fetching Apache Kafka {VERSION} (45 MB) into {cache}, once", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with lock(cache / "lock", refusal=None), tempfile.TemporaryDirectory(dir=cache) as scratch:
        if not folder.is_dir():
            Path(scratch, "pom.xml").write_text(POM)
            goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
            command = ["mvn", "--batch-mode", "--quiet", goal, "-DoutputDirectory=jars", "-DincludeScope=runtime"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
            if done.returncode:
                raise CannotRun(f"Maven could not fetch Kafka:\n{(done.stdout + done.stderr).strip()[:1500]}")
            Path(scratch, "jars").rename(folder)
    return folder
