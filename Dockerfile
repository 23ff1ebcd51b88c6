# Builds for linux/amd64 and linux/arm64: every dependency has wheels for both.
FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/lagotto/bin:$PATH

FROM base AS build
WORKDIR /build
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/lagotto \
    && pip install --no-cache-dir --only-binary :all: -c constraints.txt ".[browser]"
RUN lagotto models --english --to /opt/models \
    && chmod -R a+rX /opt/models

FROM base
# Playwright's driver is a Node.js that needs libatomic.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium libatomic1 tini \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --user-group --home-dir /data lagotto \
    && install -d -o lagotto -g lagotto /data
COPY --from=build /opt/models /opt/models
COPY --from=build /opt/lagotto /opt/lagotto
ENV DATA_DIR=/data MODEL_DIR=/opt/models HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# http.client ignores HTTP_PROXY, which must not come between a container and itself.
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-Sc", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
# tini reaps what a killed browser leaves behind.
ENTRYPOINT ["tini", "--"]
CMD ["lagotto", "--host", "0.0.0.0", "--port", "8000"]
