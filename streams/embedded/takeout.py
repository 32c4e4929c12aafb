"""Turns the X-Gmail-Labels header of a Google Takeout export into its owner's actions, such as read or deleted.

The flags and folders of IMAP and Maildir come as the same labels.
"""

import csv

from ...models.mail.reader import LABELS as LABELS
from ...schemas.event import Event
from ...schemas.feedback import Action, ActionName
from ...schemas.shape import Shape

# Takeout writes the system labels in the account's language.
_SYSTEM: dict[ActionName | None, str] = {
    "spam": "spam",
    "delete": "trash,bin,papierkorb,corbeille,papelera,lixeira,lixo",
    "read": "opened,geöffnet,ouvert,ouverts,abierto,abiertos,aberto,abertos,abertas",
    "reply": "answered",  # these two are flags of IMAP and Maildir
    "forward": "forwarded",
    "flag": "starred,markiert,favoris,suivis,messages suivis,destacados,com estrela",
    None: "inbox,unread,archived,important,sent,drafts,chat,snoozed,posteingang,ungelesen,archiviert,wichtig,gesendet,"
    "entwürfe,boîte de réception,non lus,archivés,messages envoyés,brouillons,recibidos,no leídos,archivados,"
    "importante,enviados,borradores,caixa de entrada,não lidos,não lida,arquivados,rascunhos",
}
_ACTIONS = {label: action for action, labels in _SYSTEM.items() for label in labels.split(",")}
_TABS = ("category ", "kategorie", "catégorie", "categoría", "categoria")  # Gmail's own sorting, not the owner's


def _labels(shape: Shape) -> list[str]:
    header = shape.headers.get(LABELS)
    return [label.strip() for label in next(csv.reader([" ".join(header.split())]))] if header else []


def discarded(shape: Shape) -> bool:
    """Whether the mail lay in Spam or Trash."""
    return LABELS in shape.headers and any(_ACTIONS.get(one.lower()) in ("spam", "delete") for one in _labels(shape))


def actions(shape: Shape, event: Event) -> list[Action]:
    found = []
    for label in _labels(shape):
        name = _ACTIONS.get(label.lower(), "move")
        if label and name and not label.lower().startswith(_TABS):
            folder = label if name == "move" else None
            found.append(Action(template=event.template, id=event.id, action=name, folder=folder))
    return found
