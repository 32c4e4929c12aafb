"""The dashboard of sender domains: whose clusters are growing, and whose extraction broke."""

from grafana_foundation_sdk.builders import dashboard

from mailstencil.streams.metrics import declared as m

from .clusters import COLUMNS
from .panels import MAILS_A_SECOND, SHARE, board, chart, domain_variable, linked, listing, number
from .queries import RANGE, increase, rate, series, share, state_total

CHOSEN = "$domain"
TOP = 10  # lines that a chart can show and still be read


def _growth(grain: str) -> str:
    """How many more clusters each domain has than at its lowest point in the time range."""
    clusters = series(m.DOMAIN_CLUSTERS, grain=grain)
    return f"max by (domain) ({clusters}) - min by (domain) (min_over_time({clusters}[{RANGE}]))"


def _rate_of(action: str, by: str = "") -> str:
    """People act on mail some time after it came, so the quotient of a short span can pass 1."""
    acted = increase(m.DOMAIN_ACTIONS, by, domain=CHOSEN, action=action)
    return f"clamp_max({share(acted, increase(m.DOMAIN_MAILS, by, domain=CHOSEN))}, 1)"


def _failing(expression: str) -> str:
    return f"max by (domain, template) ({expression})"


_SUCCESS = series(m.FAILING_TEMPLATE, domain=CHOSEN)

DASHBOARD = board(
    "senders",
    "Senders",
    "Whose clusters are growing, whose extraction broke, and what recipients do with each sender's mail.",
    [
        number(
            "Domains watched",
            "In each partition, those with most x-clusters, most recent mail or variety, or a failing template.",
            f"count({state_total(m.DOMAIN_CLUSTERS, 'domain', domain=CHOSEN)})",
        ),
        number("Their mail", "Of the chosen domains, in this time range.", increase(m.DOMAIN_MAILS, domain=CHOSEN)),
        number(
            "Their templates",
            "Of the chosen domains, past k or not.",
            state_total(m.DOMAIN_CLUSTERS, domain=CHOSEN, grain="template"),
        ),
        number(
            "Failing templates",
            "Of all domains: published templates that have lost a field, or whose rule fails.",
            state_total(m.FAILING),
            colours=[(None, "green"), (1, "red")],
        ),
        number("Read", "Read actions for each mail of the chosen domains.", _rate_of("read"), SHARE),
        number("Marked as spam", "Spam actions for each mail of the chosen domains.", _rate_of("spam"), SHARE),
    ],
    [
        linked(
            listing(
                "Fastest-growing domains",
                "Clusters gained in this time range. Many m-clusters mean that a sender does not cluster well.",
                {title: _growth(grain) for title, grain in COLUMNS.items()},
            ),
            "domain",
            "Show its history",
            "/d/mailstencil-senders?var-domain=${__value.raw}&var-job=${job}&var-app=${app:percentencode}",
        ),
        linked(
            listing(
                "Templates whose extraction fails",
                "The share of each one's latest mails that was not read, now and at its worst in this time range.",
                {
                    "Failing now": _failing(f"1 - {_SUCCESS}"),
                    "At its worst": _failing(f"1 - min_over_time({_SUCCESS}[{RANGE}])"),
                },
            ).unit(SHARE),
            "template",
            "Open it in the web app",
            "${app:raw}/#template=${__value.raw}",
        ),
    ],
    [
        chart(
            "Mail by domain",
            f"The {TOP} busiest of the chosen domains.",
            {"{{domain}}": f"topk({TOP}, {rate(m.DOMAIN_MAILS, 'domain', domain=CHOSEN)})"},
            MAILS_A_SECOND,
        ),
        chart(
            "Size of active templates",
            "Mails in a template, among all that had mail lately. Each line is the highest of any partition.",
            {"Quantile {{rank}}": f"max by (rank) ({series(m.SIZE_QUANTILES)})"},
        ),
    ],
    [
        chart(
            f"{title} by domain",
            f"The {TOP} largest of the chosen domains.",
            {"{{domain}}": f"topk({TOP}, {state_total(m.DOMAIN_CLUSTERS, 'domain', domain=CHOSEN, grain=grain)})"},
        )
        for title, grain in COLUMNS.items()
    ],
    [
        listing(
            "Read and spam rates",
            "Actions for each mail in this time range. They are 0 unless you send actions to mail.actions.",
            {"Marked as spam": _rate_of("spam", "domain"), "Read": _rate_of("read", "domain")},
        ).unit(SHARE),
        chart(
            "Actions on all mail", "What recipients did.", {"{{action}}": rate(m.ACTIONS, "action")}, MAILS_A_SECOND
        ).height(10),
    ],
    variables=[
        domain_variable(m.DOMAIN_CLUSTERS),
        dashboard.TextBoxVariable("app").label("Web app").default_value("http://localhost:8080"),
    ],
)
