# From the repository's root: docker build -f compose/Dockerfile -t mailstencil .
FROM python:3.11.13-slim-bookworm AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN python -m venv /opt/mailstencil
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/mailstencil/bin/pip install --disable-pip-version-check --constraint constraints.txt '.[ocr]'
# The package also installs without its scanner, and then reads mail several times more slowly.
RUN /opt/mailstencil/bin/python -I -c \
    'from mailstencil.models.structure.skeletons import COMPILED; assert COMPILED, "the scanner was not built"'

FROM python:3.11.13-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin mailstencil \
    && install -d -o mailstencil -g mailstencil -m 700 /var/lib/mailstencil
COPY --from=build /opt/mailstencil /opt/mailstencil
ENV PATH=/opt/mailstencil/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    MAILSTENCIL_WEB_HOST=0.0.0.0 \
    MAILSTENCIL_WEB_PORT=6066
# A number, so that Kubernetes can see that it is not root.
USER 10001
EXPOSE 6066
# A start may have a large state to recover first.
HEALTHCHECK --interval=10s --timeout=10s --start-period=10m --retries=6 \
    CMD ["python", "-I", "-c", "import http.client, os; web = http.client.HTTPConnection('127.0.0.1', int(os.environ['MAILSTENCIL_WEB_PORT'])); web.request('GET', '/readyz'); raise SystemExit(web.getresponse().status != 200)"]
ENTRYPOINT ["mailstencil"]
CMD ["worker", "--state", "/var/lib/mailstencil"]
