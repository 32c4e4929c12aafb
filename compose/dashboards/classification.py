"""The dashboard of categories, the model's confidence, and what is extracted from mail, pictures and tables."""

from mailstencil.streams.metrics import declared as m

from .panels import A_SECOND, MAILS_A_SECOND, SHARE, bars, board, chart, listing, names, number
from .queries import RANGE, increase, mean, quantile, rate, series, share, total

TRANSACTIONS = "purchase|finance|travel|service|event"

DASHBOARD = board(
    "classification",
    "Classification and extraction",
    "What the mail is, how good its labels are, and what is read out of mail, pictures and tables.",
    [
        number("Mails labelled", "In this time range, as Prometheus estimates it from samples.", increase(m.MAILS)),
        number(
            "With an offer",
            "The share of mail that shows a discount, coupon, gift or free shipping.",
            share(increase(m.OFFERS), increase(m.MAILS)),
            SHARE,
        ),
        number(
            "Extraction success",
            "The share of purchase, finance, travel, service and event mail that gave more than a merchant.",
            share(increase(m.EXTRACTED, category=TRANSACTIONS), increase(m.MAILS, category=TRANSACTIONS)),
            SHARE,
        ),
        number("Mean confidence", "The model's own estimate that a label is right.", mean(m.CONFIDENCE, RANGE), SHARE),
        number(
            "Running accuracy",
            "How often the model agreed with a new label before learning from it. Empty until labels come.",
            share(increase(m.CHECKS, result="right"), increase(m.CHECKS)),
            SHARE,
        ),
        names(
            "Model",
            "The version in use. Two show while a new one spreads.",
            total(series(m.MODEL), "version"),
            "version",
        ),
    ],
    [
        chart(
            "Mail by category",
            "Events written, by their label.",
            {"{{category}}": rate(m.MAILS, "category")},
            MAILS_A_SECOND,
            stacked=True,
        ),
        chart(
            "Offers by category",
            "An offer is a yes or no beside the category: a receipt can carry a coupon.",
            {"{{category}}": rate(m.OFFERS, "category")},
            MAILS_A_SECOND,
            stacked=True,
        ),
    ],
    [
        chart(
            "What labels rest on",
            "The mail alone, its template's sample, or a person's label for that template.",
            {"{{basis}}": rate(m.BASES, "basis")},
            MAILS_A_SECOND,
            stacked=True,
        ),
        chart(
            "Confidence",
            "A fall means mail of a sort that the model has not seen, whose templates are worth labelling.",
            {"Mean": mean(m.CONFIDENCE), "Least sure tenth": quantile(m.CONFIDENCE, 0.1)},
            SHARE,
        ),
        chart(
            "Accuracy by source of label",
            "Each point looks back over the time range. People mostly correct mistakes, so their line runs low.",
            {"{{source}}": share(increase(m.CHECKS, "source", result="right"), increase(m.CHECKS, "source"))},
            SHARE,
        ),
    ],
    [
        bars(
            "Extraction success by category",
            "The share of mail that gave a field other than its merchant. Most personal mail has none to give.",
            {"{{category}}": f"sort_desc({share(increase(m.EXTRACTED, 'category'), increase(m.MAILS, 'category'))})"},
            SHARE,
        ),
        bars(
            "Kinds of transaction",
            "Mails in this time range.",
            {"{{kind}}": f"sort_desc({increase(m.KINDS, 'kind')})"},
        ),
    ],
    [
        listing(
            "Fields found, by source",
            "Mails in this time range that gave each field, and where it was read from.",
            {"All": increase(m.FIELDS, "field")}
            | {source: increase(m.FIELDS, "field", source=source) for source in m.FIELDS.labels[1].values},
        ),
        bars(
            "Pictures by outcome",
            "Read, blank and cached were in hand for OCR. Small and robots were skipped. The rest are failures.",
            {"{{outcome}}": f"sort_desc({increase(m.PICTURES, 'outcome')})"},
        ),
    ],
    [
        chart(
            "Table rows",
            "Rows of the documents sent to the tables topic, by the filter's verdict.",
            {"{{verdict}}": rate(m.TABLE_ROWS, "verdict")},
            A_SECOND,
            stacked=True,
        ),
        chart(
            "Pictures waiting",
            "To be fetched or read. One worker holds the whole queue.",
            {"Waiting": total(series(m.PICTURES_PENDING))},
        ),
    ],
    [
        number("Tables cleaned", "In this time range.", increase(m.TABLES)),
        number(
            "Junk rows",
            "The share of table rows dropped in this time range.",
            share(increase(m.TABLE_ROWS, verdict="junk"), increase(m.TABLE_ROWS)),
            SHARE,
        ),
    ],
)
