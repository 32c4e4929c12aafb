"""Subject words that name a stage of an order or a booking.

A shop's mails for two stages can differ in this one word, which nothing else tells from the name of a product.
"""

_WORDS = {
    "ordered": "ordered placed confirmed confirmation bestellt bestätigt bestellbestätigung confirmée confirmé "
    "confirmado confirmada confirmación confirmação confermato conferma bevestigd",
    "shipped": "shipped dispatched despatched versandt versendet verschickt versandbestätigung expédié expédiée "
    "enviado enviada spedito verzonden",
    "delivered": "delivered arrived zugestellt geliefert livré livrée entregado entregue consegnato bezorgd",
    "delayed": "delayed verspätet verzögert retardé retardée retrasado atrasado ritardo vertraagd",
    "cancelled": "cancelled canceled cancellation storniert stornierung annulé annulée annulation cancelado "
    "cancelada annullato geannuleerd",
    "refunded": "refund refunded erstattet erstattung remboursé remboursement reembolso reembolsado rimborso "
    "terugbetaald",
    "failed": "failed declined fehlgeschlagen abgelehnt refusé échoué rechazado recusado rifiutato mislukt",
}
STATUS_WORDS = {word: stage for stage, words in _WORDS.items() for word in words.split()}
