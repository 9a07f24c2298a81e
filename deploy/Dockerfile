# From the top of the checkout: docker build -f deploy/Dockerfile -t hazecast .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY model_store model_store
COPY processors processors
COPY streamer streamer
RUN python -m venv /opt/hazecast \
    && /opt/hazecast/bin/pip install --no-cache-dir --constraint constraints.txt ".[grids]"

FROM python:3.11-slim-bookworm
# LightGBM and XGBoost need OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/hazecast hazecast
COPY --from=build /opt/hazecast /opt/hazecast
ENV PATH=/opt/hazecast/bin:$PATH \
    NUMBA_CACHE_DIR=/var/lib/hazecast/.cache/numba \
    PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /var/lib/hazecast
VOLUME /var/lib/hazecast
EXPOSE 8642
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8642/healthz')"]
ENTRYPOINT ["hazecast"]
CMD ["run"]
