"""The dashboard of the workers: throughput, lag, latency, errors, CPU and memory."""

from mailstencil.streams.metrics import declared as m

from .panels import A_SECOND, BYTES, CORES, MAILS_A_SECOND, SECONDS, SHARE, board, chart, number
from .queries import NOW, increase, process, quantile, rate, series, total

CPU = f"rate({process('cpu_seconds_total')}[{NOW}])"
FIRING = 'ALERTS{alertname=~"Mailstencil.*", alertstate="firing", job=~"$job|"}'  # an alert of absence has no job

DASHBOARD = board(
    "operations",
    "Operations",
    "Whether the workers keep up, what they refuse, and what they cost.",
    [
        number(
            "Workers ready",
            "Workers that have recovered their state and take records.",
            f"{total(series(m.READY))} or vector(0)",
            colours=[(None, "red"), (1, "green")],
        ),
        number("Throughput", "Events written, over the last moments.", rate(m.MAILS), MAILS_A_SECOND),
        number(
            "Mails waiting",
            "Mails in the input topic that no worker has read yet.",
            total(series(m.LAG, step="read")),
            colours=[(None, "green"), (1000, "orange")],
        ),
        number(
            "Latency, 95th percentile",
            "From a mail's arrival at the broker to the commit of its event, over the last 5 minutes.",
            quantile(m.LATENCY, 0.95, "5m"),
            SECONDS,
            [(None, "green"), (60, "orange")],
        ),
        number(
            "Dead letters",
            "Records refused in this time range. `mailstencil dead-letters` lists them.",
            increase(m.DEAD_LETTERS),
            colours=[(None, "green"), (1, "orange")],
        ),
        number(
            "Alerts firing",
            "The chart at the foot of this page names them.",
            f"count({FIRING}) or vector(0)",
            colours=[(None, "green"), (1, "red")],
        ),
    ],
    [
        chart(
            "Throughput by worker",
            "One sender domain has one worker, so a very large sender makes these uneven.",
            {"{{instance}}": rate(m.MAILS, "instance")},
            MAILS_A_SECOND,
            stacked=True,
        ),
        chart(
            "Latency",
            "From a mail's arrival at the broker to the commit of its event. It includes any wait in a backlog.",
            {f"{rank}th percentile": quantile(m.LATENCY, rank / 100) for rank in (50, 95, 99)},
            SECONDS,
        ),
    ],
    [
        chart(
            "Lag by step",
            "Records waiting, as the running workers see it. A record of the templates step is a bundle of mails.",
            {"{{step}}": total(series(m.LAG), "step")},
        ),
        chart(
            "Records by step", "Records taken from each step's topic.", {"{{step}}": rate(m.RECORDS, "step")}, A_SECOND
        ),
        chart(
            "Dead letters by step",
            "Input: the record was bad. Bug: it made mailstencil's code fail. Deleted unread: Kafka dropped it first.",
            {
                "{{step}}: {{cause}}": f"{rate(m.DEAD_LETTERS, 'step, cause')} > 0",
                "All": rate(m.DEAD_LETTERS),
                "Deleted unread": rate(m.SKIPPED),
            },
            A_SECOND,
        ),
    ],
    [
        chart(
            "CPU by worker",
            "Each worker handles its mail on one core. OCR, in a process of its own, is not counted.",
            {"{{instance}}": CPU},
            CORES,
        ),
        chart(
            "Memory by worker",
            "Resident memory, without the OCR process. A backlog stays on the broker and does not raise it.",
            {"{{instance}}": process("resident_memory_bytes")},
            BYTES,
        ),
        chart(
            "How HTML is read",
            "Hit: a cached skeleton, the quickest. Fallback: lxml alone. Only fallbacks means no compiled scanner.",
            {"{{path}}": f"{rate(m.BODIES, 'path')} / on () group_left () ({rate(m.BODIES)} > 0)"},
            SHARE,
            stacked=True,
        ),
    ],
    [
        chart(
            "Partitions by worker",
            "Partitions of the templates step. A gap is a rebalance.",
            {"{{instance}}": total(series(m.PARTITIONS, step="templates"), "instance")},
            stacked=True,
        ),
        chart(
            "Pauses by worker",
            "Rebalances and fencings since each worker started. A worker that joins or leaves makes one.",
            {"{{instance}}": total(series(m.PAUSES, step="templates"), "instance")},
        ),
        chart(
            "Mail to one recipient",
            "The commonest recipient's share of each worker's last 1,000 mails. Near all, nothing can reach k.",
            {"{{instance}}": total(series(m.TOP_RECIPIENT), "instance")},
            SHARE,
        ),
        chart(
            "Alerts",
            "Firing alerts. Prometheus's own page says what to do about each.",
            {"{{alertname}}": f"count by (alertname) ({FIRING})"},
            stacked=True,
        ),
    ],
)
