# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t pathotyper:0.1.0 .
ARG BASE=python:3.11.14-slim-bookworm

FROM ${BASE} AS build-cpu
RUN python -m venv /opt/pathotyper
ENV PATH=/opt/pathotyper/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all:
WORKDIR /source
# The dependencies have a layer of their own, which a change to the code does not rebuild.
COPY pyproject.toml requirements.lock ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > needs.txt \
    && pip install --requirement needs.txt --constraint requirements.lock
COPY README.md LICENSE ./
COPY services services
RUN pip install --no-deps .

FROM build-cpu AS build-gpu
COPY deploy/gpu gpu
RUN pip uninstall --yes onnxruntime && pip install --constraint requirements.lock ./gpu

FROM ${BASE} AS runtime
RUN useradd --uid 10001 --user-group --home-dir /data --no-create-home pathotyper \
    && install --directory --owner pathotyper --group pathotyper --mode 700 /data
# Nothing is written outside /data and /tmp.
ENV PATH=/opt/pathotyper/bin:$PATH \
    NUMBA_CACHE_DIR=/data/kernels \
    PATHOTYPER_DATA=/data \
    PATHOTYPER_HOST=0.0.0.0 \
    PATHOTYPER_PORT=8000 \
    PATHOTYPER_METRICS_HOST=0.0.0.0 \
    PATHOTYPER_METRICS_PORT=8000
USER 10001:10001
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["pathotyper"]

FROM runtime AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility PATHOTYPER_REQUIRE_CUDA=true
# GKE mounts the driver here, and tells the loader nothing.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
COPY --from=build-gpu /opt/pathotyper /opt/pathotyper

FROM runtime AS cpu
COPY --from=build-cpu /opt/pathotyper /opt/pathotyper
