"""The annotated mails that the field rankers' starter weights are trained on. They are model-written."""

from .mails import AnnotatedMail, annotated_mails

__all__ = ["AnnotatedMail", "annotated_mails"]
