"""The cluster's failures in plain words, with what to do about them."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka import errors

from ...models.errors import CannotRun
from ...schemas.kafka import KafkaSettings


class Unreachable(CannotRun):
    """No broker lets us in. `absent` tells a broker that is not there from one that refuses us."""

    def __init__(self, kafka: KafkaSettings, reason: BaseException | None) -> None:
        super().__init__(f"cannot reach Kafka at {kafka.broker}: {_advice(kafka, reason)}")
        self.absent = isinstance(reason, OSError) and not isinstance(reason, ssl.SSLError | ConnectionResetError)


@contextmanager
def explained(kafka: KafkaSettings) -> Iterator[None]:
    """Turn a Kafka error into CannotRun."""
    try:
        yield
    except errors.KafkaError as error:
        cause = root_cause(error)
        name = type(cause).__name__
        advice = "; `mailstencil topics` prints the rights to ask for" if "Authorization" in name else ""
        detail = ", ".join(map(str, cause.args))
        raise CannotRun(f"Kafka at {kafka.broker} failed: {name}{detail and ': '}{detail}{advice}") from error
    except TimeoutError as error:
        if error.args:  # the system's, perhaps about a file; those that aiokafka lets through are bare
            raise
        raise CannotRun(f"Kafka at {kafka.broker} did not answer in time") from error


@contextmanager
def connecting(kafka: KafkaSettings) -> Iterator[None]:
    """Turn a failure to connect into Unreachable."""
    try:
        yield
    except errors.KafkaConnectionError as error:
        raise Unreachable(kafka, error.__cause__) from None


def root_cause(error: BaseException) -> BaseException:
    """The innermost of the Kafka errors that aiokafka wraps in one another."""
    while isinstance(error.__cause__, errors.KafkaError):
        error = error.__cause__
    return error


def _advice(kafka: KafkaSettings, reason: object) -> str:
    if isinstance(reason, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({reason.verify_message}): check --tls-ca"
    if isinstance(reason, errors.SaslAuthenticationFailed):
        return f"it refused the name or password of {kafka.sasl_username}"
    if isinstance(reason, errors.UnsupportedSaslMechanismError | errors.IllegalSaslStateError):
        return f"it does not offer SASL {kafka.sasl_mechanism}: check --sasl-mechanism"
    if isinstance(reason, OSError) and not isinstance(reason, ssl.SSLError | ConnectionResetError | TimeoutError):
        return "nothing answers there. Check --broker, or start one with `mailstencil broker`"
    return "it hung up or stayed silent. Check whether it expects --tls, --tls-cert or --sasl-username"
