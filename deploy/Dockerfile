FROM python:3.11.13-slim-bookworm

# "[train]" adds Ray and the learner's libraries.
ARG EXTRAS=""
# On a GPU, torch hands some of the learner's kernels to Triton, which needs a C compiler at run time.
RUN if [ -n "$EXTRAS" ]; then \
        apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev && rm -r /var/lib/apt/lists/*; \
    fi
# CPU_ONLY=1 leaves out the CUDA libraries, and takes PyTorch's CPU build from PIP_EXTRA_INDEX_URL.
ARG CPU_ONLY=""
ARG PIP_EXTRA_INDEX_URL=""
RUN --mount=type=bind,target=/source --mount=type=cache,target=/root/.cache/pip \
    if [ "$CPU_ONLY" = 1 ]; then \
        pip install --constraint /source/constraints.txt --constraint /source/constraints-cpu.txt "/source${EXTRAS}" \
        && pip uninstall --yes triton; \
    else \
        pip install --constraint /source/constraints.txt "/source${EXTRAS}"; \
    fi

WORKDIR /app
# COPY keeps the checkout's modes, and a strict umask lets only the owner read.
COPY --chown=1000:1000 deploy deploy
COPY --chown=1000:1000 configs configs

# Docker gives a new volume the owner of the folder that it is mounted on.
RUN useradd --uid 1000 --create-home videoevolve \
    && install --directory --owner 1000 --group 1000 /state /state/frames /state/store /state/redis /state/qdrant \
        /state/models /state/secrets /state/passwords
USER 1000:1000
# Without this file, Ray asks cloud metadata addresses where it is running.
RUN echo "{}" > /home/videoevolve/ray_bootstrap_config.yaml
ENV HF_HOME=/state/models HF_HUB_DISABLE_TELEMETRY=1 PYTHONUNBUFFERED=1

CMD ["videoevolve", "--help"]
