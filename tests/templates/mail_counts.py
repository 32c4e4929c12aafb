"""Recounts the mail in stored state, to check the running counts against."""

from mailstencil.schemas.templates import Domain, XCluster


def mail_counts(state):
    """Mails by the key of each domain, and by the keyed name of each x-cluster. Reads the whole partition."""
    domains, x_clusters = {}, {}
    for key in state.scan("d/"):
        match key.split("/"):
            case [_, domain, "domain"]:
                domains[domain] = state.load(key, Domain).mails
            case [_, _, "x", name]:
                x_clusters[name] = sum(state.load(key, XCluster).mails.values())
    return domains, x_clusters
