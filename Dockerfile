ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/slicewise \
    && /opt/slicewise/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM ${BASE}
COPY --from=build /opt/slicewise /opt/slicewise
RUN useradd --uid 1000 --create-home slicewise \
    && install -d -o slicewise -g slicewise /workspace
ENV PATH=/opt/slicewise/bin:$PATH \
    SLICEWISE_WORKSPACE=/workspace
USER 1000
WORKDIR /workspace
VOLUME /workspace
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s \
    CMD ["python3", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8501/_stcore/health')"]
# There is no sign-in, so publish the port on the host's loopback alone: -p 127.0.0.1:8501:8501
CMD ["slicewise", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
