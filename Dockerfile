# An image that serves a model. docs/serve.md says how to use it.
FROM python:3.11-bookworm AS build
WORKDIR /source
COPY . .
# By default hnswlib compiles for the CPU that builds the image.
RUN python -m venv /opt/pyrec && HNSWLIB_NO_NATIVE=1 /opt/pyrec/bin/pip install --no-cache-dir ".[serve]"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/pyrec /opt/pyrec
RUN useradd --create-home --home-dir /data pyrec
USER pyrec
WORKDIR /data
VOLUME /data
ENV PATH=/opt/pyrec/bin:$PATH SEED=/seed/model.pyrec
EXPOSE 8000
HEALTHCHECK --start-period=5m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# Snapshots replace the model, so the first start copies it into the volume.
CMD ["sh", "-ec", "test -e model.pyrec || { cp \"$SEED\" seed; mv seed model.pyrec; }; exec pyrec serve --model model.pyrec --host 0.0.0.0 --port 8000"]
