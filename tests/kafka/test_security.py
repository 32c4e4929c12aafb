"""A locked-down cluster: mutual TLS, SASL, no right to create topics, and only the rights that `topics` prints."""

import subprocess

import pytest
from confluent_kafka import admin as kafka_admin

from mailstencil.streams.kafka.broker import LocalBroker, free_port
from tests.backup.states import move
from tests.kafka.fixtures import Kafka, wait_for, why_no_kafka
from tests.support import make_mail, records, run

PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """The address and certificate of a broker with the users `owner`, `app` (by SCRAM) and `guest`."""
    if reason := why_no_kafka():
        pytest.skip(f"needs real Kafka. {reason}")
    folder = tmp_path_factory.mktemp("locked")
    key, certificate, both = (folder / name for name in ("key.pem", "certificate.pem", "both.pem"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    both.write_text(key.read_text() + certificate.read_text())
    users = 'username="owner" password="o" user_owner="o" user_guest="g"'
    properties = {
        "listener.security.protocol.map": "CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "listener.name.client.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": f"{PLAIN} required {users};",
        "listener.name.client.scram-sha-512.sasl.jaas.config": f"{SCRAM} required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:owner;User:ANONYMOUS",  # the controller's own listener has no login
        "auto.create.topics.enable": "false",
    }
    broker = LocalBroker(folder / "broker", free_port(), properties)
    try:
        broker.start(["--add-scram", "SCRAM-SHA-512=[name=app,password=hunter2hunter2]"])
        yield f"127.0.0.1:{broker.port}", certificate
    finally:
        broker.stop()


@pytest.fixture
def kafka(locked, tmp_path, monkeypatch):
    address, certificate = locked
    monkeypatch.setenv("MAILSTENCIL_SASL_PASSWORD", "hunter2hunter2")
    owner = {"security.protocol": "SASL_SSL", "ssl.ca.location": str(certificate), "sasl.mechanism": "PLAIN"}
    owner |= {"sasl.username": "owner", "sasl.password": "o"}
    key = certificate.with_name("key.pem")
    owner |= {"ssl.certificate.location": str(certificate), "ssl.key.location": str(key)}
    flags = ["--tls-ca", certificate, "--tls-cert", certificate, "--tls-key", key]
    flags += ["--sasl-username", "app", "--sasl-mechanism", "scram-sha-512"]
    cluster = Kafka(address, tmp_path, prefix="mail", client=owner, flags=flags)
    yield cluster
    cluster.close()


def grant(kafka, needs):
    admin = kafka_admin.AdminClient(kafka.client)
    topics = [
        kafka_admin.NewTopic(need["topic"], need["partitions"], need["replicas"], config=need["configs"])
        for need in needs
        if "topic" in need
    ]
    acls = [
        kafka_admin.AclBinding(
            need["acl"].replace("-", "_"),
            need["name"],
            need["pattern"],
            need["principal"],
            "*",
            operation.replace("Configs", "_configs"),
            "allow",
        )
        for need in needs
        for operation in need.get("operations", ())
    ]
    for future in [*(admin.create_acls(acls).values()), *(admin.create_topics(topics).values() if topics else ())]:
        future.result()
    wait_for(lambda: {topic.topic for topic in topics} <= admin.list_topics().topics.keys(), "the topics")


@pytest.mark.long
def test_every_command_works_with_only_what_topics_asks_for(kafka, tmp_path):
    def refusal():
        worker = kafka.worker("--k", 1, wait=False)
        assert worker.exited() == 2
        return worker.log.splitlines()[-1]

    assert "cannot create topic" in refusal()
    needs = records("topics", *kafka.flags, "--partitions", 4, "--replicas", 1)
    grant(kafka, [need for need in needs if need.get("acl") != "transactional-id"])
    assert "TransactionalIdAuthorizationFailed" in (message := refusal()) and "mailstencil topics" in message
    grant(kafka, [need for need in needs if need.get("acl") == "transactional-id"])

    worker = kafka.worker("--no-create-topics", "--k", 1, "--log-level", "debug")
    (tmp_path / "a.eml").write_bytes(make_mail("<p>Your order has shipped</p>"))
    run("produce", tmp_path / "a.eml", *kafka.flags)
    kafka.send("raw", [b"not mail"])
    [event] = records("consume", *kafka.flags, "--count", 1)
    kafka.settle()
    assert [entry["template"] for entry in records("templates", *kafka.flags)] == [event["template"]]
    assert len(records("dead-letters", *kafka.flags, "--replay")) == 1
    worker.stop()
    moved = [*kafka.flags, "--prefix", "mail.moved"]
    grant(kafka, records("topics", *moved, "--partitions", 2, "--replicas", 1))
    assert move(kafka.flags, [*moved, "--no-create-topics"], tmp_path / "backup")["published"] == 1
    assert "hunter2" not in worker.log
    assert [line for line in worker.log.splitlines() if "ERROR" in line or "No right" in line] == []
    assert (
        "Authorization failed"
        in run("produce", tmp_path / "a.eml", *kafka.flags, "--prefix", "theirs", status=2).stderr
    )


def test_each_way_of_failing_to_get_in_is_named(locked):
    address, certificate = locked

    def refusal(*flags):
        return run("dead-letters", "--broker", address, *flags, status=2).stderr

    trusting = ["--tls-ca", certificate, "--tls-cert", certificate.with_name("both.pem")]
    guest = ["--sasl-username", "guest", "--sasl-password"]
    for lacking in ([], trusting, [*trusting[:2], *guest, "g"]):
        assert "expects --tls, --tls-cert or --sasl-username" in refusal(*lacking)
    assert "certificate is not trusted" in refusal("--tls")
    assert "refused the name or password of guest" in refusal(*trusting, *guest, "wrong")
    assert "does not offer SASL SCRAM-SHA-256" in refusal(*trusting, *guest, "g", "--sasl-mechanism", "SCRAM-SHA-256")
    assert "no right to see it" in refusal(*trusting, *guest, "g")
    assert "cannot use --tls-ca" in refusal("--tls-ca", certificate.with_name("none.pem"))
    assert "needs both" in refusal("--sasl-username", "guest")
