"""The kinds of panel that the dashboards use, and their layout, through Grafana's own SDK."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from mailstencil.streams.metrics import declared

Panel = stat.Panel | timeseries.Panel | bargauge.Panel | table.Panel
Kind = TypeVar("Kind", stat.Panel, timeseries.Panel, bargauge.Panel, table.Panel)
Variable = dashboard.QueryVariable | dashboard.TextBoxVariable
Queries = Mapping[str, str]  # by legend, which may name a label as {{label}}
Colours = Sequence[tuple[float | None, str]]  # each from its value upwards

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")
WIDTH = 24
# Grafana's names for units.
COUNT, SHARE, SECONDS, BYTES, CORES = "short", "percentunit", "s", "bytes", "suffix: cores"
MAILS_A_SECOND, A_SECOND = "suffix: mails/s", "suffix:/s"
PLAIN: Colours = [(None, "blue")]


def number(title: str, description: str, query: str, unit: str = COUNT, colours: Colours = PLAIN) -> stat.Panel:
    panel = _panel(stat.Panel(), title, description, {title: query}, unit).height(4)
    if unit == COUNT:
        panel.unit("locale").decimals(0)  # in full, so that it can be compared with the catalogue
    return _coloured(panel, colours).graph_mode(styles.BigValueGraphMode.NONE).reduce_options(_last())


def names(title: str, description: str, query: str, label: str) -> stat.Panel:
    """Shows the values of a label."""
    panel = _panel(stat.Panel(), title, description, {f"{{{{{label}}}}}": query}, "none").height(4)
    panel.text_mode(styles.BigValueTextMode.NAME).graph_mode(styles.BigValueGraphMode.NONE)
    return _coloured(panel, PLAIN).reduce_options(_last())


def chart(title: str, description: str, queries: Queries, unit: str = COUNT, stacked: bool = False) -> timeseries.Panel:
    panel = _panel(timeseries.Panel(), title, description, queries, unit).height(8).min(0)
    panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    panel.legend(common.VizLegendOptions().show_legend(True))
    panel.tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI).sort(styles.SortOrder.DESCENDING))
    panel.line_width(2).fill_opacity(40 if stacked else 0)
    if stacked:
        panel.line_width(1).stacking(common.StackingConfig().mode(styles.StackingMode.NORMAL).group("A"))
    return panel


def bars(title: str, description: str, queries: Queries, unit: str = COUNT) -> bargauge.Panel:
    panel = _panel(bargauge.Panel(), title, description, queries, unit).height(10).min(0).decimals(0)
    panel.orientation(styles.VizOrientation.HORIZONTAL).display_mode(styles.BarGaugeDisplayMode.BASIC)
    return _coloured(panel, PLAIN).name_placement(styles.BarGaugeNamePlacement.LEFT).reduce_options(_last())


def listing(title: str, description: str, columns: Queries) -> table.Panel:
    """A row for each set of labels, sorted by the first of two or more columns."""
    panel = _panel(table.Panel(), title, description, columns, "locale").height(10).decimals(0)
    titles = {f"Value #{letter}": column for letter, column in zip(ascii_uppercase, columns, strict=False)}
    organize = {"excludeByName": {"Time": True}, "renameByName": titles}
    panel.with_transformation(model.DataTransformerConfig(id_val="merge", options={}))
    panel.with_transformation(model.DataTransformerConfig(id_val="organize", options=organize))
    return panel.sort_by([common.TableSortByFieldState().display_name(next(iter(columns))).desc(True)])


def linked(panel: table.Panel, column: str, title: str, url: str) -> table.Panel:
    """Makes each cell of a column a link. The URL may hold the cell's text as `${__value.raw}`."""
    link = {"title": title, "url": url, "targetBlank": not url.startswith("/")}
    return panel.override_by_name(column, [model.DynamicConfigValue(id_val="links", value=[link])])


def domain_variable(metric: declared.Metric) -> dashboard.QueryVariable:
    domains = dashboard.QueryVariable("domain").label("Sender domain").datasource(SOURCE)
    domains.query(f'label_values({metric.name}{{job="$job"}}, domain)').sort(model.VariableSort.ALPHABETICAL_ASC)
    return domains.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).multi(True).include_all(True).all_value(".+")


def board(
    name: str, title: str, description: str, *rows: Sequence[Panel], variables: Sequence[Variable] = ()
) -> model.Dashboard:
    """The panels of a row share its width."""
    jobs = dashboard.QueryVariable("job").label("Deployment").datasource(SOURCE)
    jobs.query(f"label_values({declared.BUILD.name}, job)").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    others = dashboard.DashboardLink("mailstencil").type(model.DashboardLinkType.DASHBOARDS).tags(["mailstencil"])
    built = (
        dashboard.Dashboard(title)
        .uid(f"mailstencil-{name}")
        .description(description)
        .tags(["mailstencil"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(jobs)
    )
    for variable in variables:
        built.with_variable(variable)
    spans = [(panel, WIDTH // len(row)) for row in rows for panel in row]
    for identity, (panel, span) in enumerate(spans, 1):
        built.with_panel(panel.id(identity).span(span))
    return built.build()


def _panel(panel: Kind, title: str, description: str, queries: Queries, unit: str) -> Kind:
    panel.title(title).description(description).datasource(SOURCE).unit(unit).no_value("–")
    if unit == SHARE:
        panel.min(0).max(1)
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).datasource(SOURCE).expr(expression).legend_format(legend)
        if isinstance(panel, table.Panel):
            query.format(PromQueryFormat.TABLE)
        panel.with_target(query.range() if isinstance(panel, timeseries.Panel) else query.instant())
    return panel


def _coloured(panel: Kind, colours: Colours) -> Kind:
    steps = [model.Threshold(value, colour) for value, colour in colours]
    panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))
    return panel.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.THRESHOLDS))


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"]).values(False)
