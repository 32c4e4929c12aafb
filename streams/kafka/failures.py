"""The cluster's failures in plain words, with what to do about them."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka import errors

from ...models.errors import CannotRun
from ...schemas.kafka import KafkaSettings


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
    """Turn a failure to connect into CannotRun. aiokafka only logs the reason, so listen to its log."""
    reasons: list[object] = []

    def listen(record: logging.LogRecord) -> bool:
        reasons.extend(arg for arg in record.args or () if isinstance(arg, BaseException))
        return False

    logging.getLogger("aiokafka").addFilter(listen)
    try:
        yield
    except errors.KafkaConnectionError:
        advice = _advice(kafka, reasons[-1] if reasons else None)
        raise CannotRun(f"cannot reach Kafka at {kafka.broker}: {advice}") from None
    finally:
        logging.getLogger("aiokafka").removeFilter(listen)


def root_cause(error: BaseException) -> BaseException:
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
