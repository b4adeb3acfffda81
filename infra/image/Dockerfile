# One image for Ray's nodes, Spark's executors and the scheduled refresh. From the repository root:
#   docker build -f infra/image/Dockerfile --target cpu -t litmine:cpu .
#   docker build -f infra/image/Dockerfile --target gpu -t litmine:gpu .
# CUDA's libraries come with TensorFlow's wheels, and the driver from the host.

FROM python:3.14-slim-bookworm AS base
# KubeRay's probes call wget. Versions are not pinned, so that Debian's updates apply.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends default-jre-headless g++ make patch procps tini wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 litmine \
    && install -d -o litmine /opt/litmine
COPY infra/image/executor /usr/local/bin/executor
COPY --chown=litmine .python-version Makefile README.md pyproject.toml requirements.lock requirements-gpu.lock /opt/litmine/
COPY --chown=litmine infra /opt/litmine/infra
COPY --chown=litmine lib /opt/litmine/lib
COPY --chown=litmine jobs /opt/litmine/jobs
USER 1000
WORKDIR /opt/litmine
ENV UV_NO_CACHE=1 RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
ENTRYPOINT ["tini", "--"]
CMD ["litmine", "--help"]

FROM base AS gpu
RUN make install-gpu WHEEL_CACHE=.tools/wheels && rm -rf .tools
# GKE mounts the host's driver and its tools under /usr/local/nvidia.
ENV PATH=/opt/litmine/.venv-gpu/bin:/usr/local/nvidia/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
# A login shell would reset PATH.
RUN echo "PATH=$PATH" >> ~/.profile
WORKDIR /home/litmine

FROM base AS cpu
RUN make install WHEEL_CACHE=.tools/wheels && rm -rf .tools
ENV PATH=/opt/litmine/.venv/bin:$PATH
RUN echo "PATH=$PATH" >> ~/.profile
WORKDIR /home/litmine
