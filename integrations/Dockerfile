# From the top of the repository:
#   docker build -f integrations/Dockerfile -t fa4port .
#   docker run --device=/dev/kfd --device=/dev/dri --group-add video -v "$PWD:/project" fa4port gate
# Without the devices, ports run in the emulator.
ARG BASE_IMAGE=rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0
FROM ${BASE_IMAGE}

ENV FA4PORT_CACHE_DIR=/var/cache/fa4port
COPY pyproject.toml README.md LICENSE /opt/fa4port/
COPY fa4port /opt/fa4port/fa4port
# setup finds the image's ROCm, so it only builds the emulator.
RUN python3 -m pip install --no-cache-dir /opt/fa4port && fa4port setup

WORKDIR /project
ENTRYPOINT ["fa4port"]
CMD ["gate"]
