"""The names that the docs of release 0.1.0 give for the functions of `template_features`, kept for its users."""

from .template_features import _chunks, _repetition, mail_measures, note_mail, note_traffic
from .template_features import address_features as address_traits
from .template_features import profile_features as profile_traits
from .template_features import traffic_features as traffic_traits

__all__ = [
    "_chunks",
    "_repetition",
    "address_traits",
    "mail_measures",
    "note_mail",
    "note_traffic",
    "profile_traits",
    "traffic_traits",
]
