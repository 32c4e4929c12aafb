"""The settings of the Kafka commands. Each field is also a flag, a MAILSTENCIL_* variable and a TOML key."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class KafkaSettings(Struct, frozen=True, kw_only=True):
    """Where the cluster is, how to get in, and what our topics are called."""

    broker: Annotated[str, Meta(description="HOST:PORT of a Kafka broker, or several with commas.")] = "localhost:9092"
    prefix: Annotated[str, Meta(description="Starts the name of every topic, group and transaction.")] = "mail"
    input_topic: Annotated[str | None, Meta(description="An existing topic of mail, in place of PREFIX.raw.")] = None
    tables_prefix: Annotated[
        str | None, Meta(description="Starts the names of the tables topics. [default: tables, or PREFIX.tables]")
    ] = None
    tls: Annotated[bool, Meta(description="Connect with TLS. The other --tls flags imply it.")] = False
    tls_ca: Annotated[str | None, Meta(description="A PEM file of authorities to trust, not the system's.")] = None
    tls_cert: Annotated[str | None, Meta(description="A PEM file with this client's certificate.")] = None
    tls_key: Annotated[str | None, Meta(description="A PEM file with its key, if that is kept apart.")] = None
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], Meta(description="How --sasl-username logs in.")
    ] = "PLAIN"
    sasl_username: Annotated[str | None, Meta(description="Log in with SASL under this name.")] = None
    sasl_password: Annotated[str | None, Meta(description="Better given as MAILSTENCIL_SASL_PASSWORD.")] = None


class WorkerSettings(Struct, frozen=True, kw_only=True):
    """How one worker runs."""

    partitions: Annotated[
        int | None, Meta(description="Partitions of each new topic: the most workers that can share. [default: 8]")
    ] = None
    replicas: Annotated[
        int | None, Meta(description="Copies of each new topic. [default: 3, or as many as there are brokers]")
    ] = None
    create_topics: Annotated[bool, Meta(description="Create the topics that are missing.")] = True
    session_seconds: Annotated[
        int, Meta(ge=1, le=300, description="Others take over a worker's partitions after this long a silence.")
    ] = 15
    web_host: Annotated[str, Meta(description="The address at which /metrics listens.")] = "127.0.0.1"
    web_port: Annotated[int | None, Meta(description="The port of /metrics. [default: 6066, or a free one]")] = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="No level writes mail to the log.")
    ] = "info"
