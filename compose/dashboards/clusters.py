"""The dashboard of clusters and templates: their number, their sender domains and their changes."""

from mailstencil.streams.metrics import declared as m

from .panels import A_SECOND, MAILS_A_SECOND, SHARE, bars, board, chart, listing, number
from .queries import increase, rate, series, share, state_total

GRAINS = {"x-clusters": "x_cluster", "Stripped structures": "stripped", "m-clusters": "m_cluster"}
COLUMNS = GRAINS | {"Templates": "template"}


def _size_class(least: int, above: int | None) -> str:
    if above is None:
        return f"{least:,} or more"
    return f"{least:,}" if above == least + 1 else f"{least:,} to {above - 1:,}"


DASHBOARD = board(
    "clusters",
    "Clusters",
    "How many clusters and templates there are, whose they are, and how they change.",
    [
        number(
            "x-clusters",
            "Groups of one sender's mail with equal XPath lists (Mail-Hash).",
            state_total(m.CLUSTERS, grain="x_cluster"),
        ),
        number(
            "Stripped structures",
            "x-clusters count as one here if they differ only in indices and repeats.",
            state_total(m.CLUSTERS, grain="stripped"),
        ),
        number(
            "m-clusters",
            "Stripped structures count as one here if they are within D edits of one pivot.",
            state_total(m.CLUSTERS, grain="m_cluster"),
        ),
        number(
            "Templates",
            "Groups of mail that one script wrote, past k or not.",
            state_total(m.CLUSTERS, grain="template"),
        ),
        number(
            "In the catalogue",
            "Templates that k people received and that are not personal. Those merged into others do not count.",
            state_total(m.TEMPLATES, state="published"),
        ),
        number(
            "Mail on a known template",
            "Of the mail learned from in this time range, the share whose template was there already.",
            share(increase(m.PLACEMENTS, template="known"), increase(m.PLACEMENTS, template="known|new")),
            SHARE,
        ),
    ],
    [
        chart(
            "Clusters by grain",
            "Exact counts from state. They dip for a moment while a partition moves between workers.",
            {title: state_total(m.CLUSTERS, grain=grain) for title, grain in COLUMNS.items()},
        ),
        chart(
            "Templates above and below k",
            "Below k, a template labels its mail but keeps no text. Personal ones are withheld even past k.",
            {
                "Past k, in the catalogue": state_total(m.TEMPLATES, state="published"),
                "Past k, withheld": state_total(m.TEMPLATES, state="withheld"),
                "Below k": state_total(m.TEMPLATES, state="below_k"),
            },
            stacked=True,
        ),
    ],
    [
        listing(
            "Largest domains",
            "Those with most x-clusters in each partition, among those that have had a template in the catalogue.",
            {title: state_total(m.DOMAIN_CLUSTERS, "domain", grain=grain) for title, grain in COLUMNS.items()},
        ),
        bars(
            "Templates by their number of mails",
            "Personal mail makes many templates of one mail. Machine mail makes a few large ones.",
            {
                _size_class(least, above): state_total(m.SIZES, min_mails=str(least))
                for least, above in zip(m.SIZE_CLASSES, [*m.SIZE_CLASSES[1:], None], strict=True)
            },
        ),
    ],
    [
        chart(
            "Templates made and removed",
            "Expired: no mail for too long. Evicted: over a cap. Forgotten: on request. A split also counts as made.",
            {"{{change}}": rate(m.CHANGES, "change")},
            A_SECOND,
        ),
        chart(
            "Mail by its template",
            "A new template costs far more than a known one. Unlearned mail was replayed, forged, forwarded or frozen.",
            {"{{template}}": rate(m.PLACEMENTS, "template")},
            MAILS_A_SECOND,
            stacked=True,
        ),
        chart(
            "Mail that the catalogue covers",
            "The share of mail whose template is in the catalogue. It rises as templates reach k.",
            {"Covered": share(rate(m.PUBLISHED), rate(m.MAILS))},
            SHARE,
        ),
    ],
    [
        number("Sender domains", "Registrable domains that have a template in state.", state_total(m.DOMAINS)),
        number(
            "Mails learned from", "Since the state was made. A replay does not count again.", state_total(m.ABSORBED)
        ),
        number(
            "Partitions counted",
            "Below 100%, a partition is moving or its worker is not scraped, and the counts here are too low.",
            share(f"count({state_total(m.DOMAINS, 'partition')})", f"max({series(m.STATE_PARTITIONS)})"),
            SHARE,
            [(None, "red"), (1, "green")],
        ),
    ],
)
