# Training on a Ray cluster beside the `paper` profile, on eight GPUs of 80 GB.
#   touch .env && docker compose --env-file deploy/eight-gpus.env --env-file .env \
#     -f docker-compose.yml -f deploy/compose.paper.yml -f deploy/compose.ray.yml up --wait
# Weights travel by path, so whatever writes or loads a checkpoint has the same folder at the same place.

x-runs: &runs
  type: bind
  source: ${RUNS:-./runs}
  target: /state/runs
  bind: {create_host_path: false}

x-takes-weights: &takes-weights
  environment:
    VLLM_SERVER_DEV_MODE: "1"
    VLLM_ALLOW_RUNTIME_LORA_UPDATING: "1"
  volumes: [{<<: *runs, read_only: true}]

x-ray: &ray
  extends: {file: docker-compose.yml, service: writer}
  image: videoevolve:train
  working_dir: /state/runs
  shm_size: 32gb
  networks: [default, vllm]
  volumes: [*runs]
  environment:
    VIDEOEVOLVE_HOME: /state/trainer
    VIDEOEVOLVE_PROFILE: paper
    VIDEOEVOLVE_CONFIG: /state/secrets/vllm.toml
    VIDEOEVOLVE_MODELS__WRITER__URL: http://vllm-writer:8000/v1
    VIDEOEVOLVE_MODELS__WRITER__REPLICAS: http://vllm-writer-2:8000/v1
    VIDEOEVOLVE_MODELS__RETRIEVAL__URL: http://vllm-retrieval:8000/v1
    VIDEOEVOLVE_MODELS__CONTROLLER__URL: http://vllm-controller:8000/v1
    PYTORCH_CUDA_ALLOC_CONF: expandable_segments:True  # rows of all lengths would fragment the learner's memory
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN_PATH: /state/secrets/token
    RAY_USAGE_STATS_ENABLED: "0"
    RAY_USAGE_STATS_REPORT_URL: http://127.0.0.1:9
  healthcheck:
    test: [CMD, ray, health-check, --address, "ray-head:6379"]

services:
  ray-head:
    <<: *ray
    build: {context: ., dockerfile: deploy/Dockerfile, args: {EXTRAS: "[train]"}}
    command: [ray, start, --head, --block, --port, "6379", --num-gpus, "0", --dashboard-host, 0.0.0.0]
    ports: ["127.0.0.1:${RAY_PORT:-8265}:8265"]
    depends_on:
      gateway: {condition: service_healthy}

  ray-worker:
    <<: *ray
    command: [ray, start, --block, --address, "ray-head:6379"]
    depends_on:
      ray-head: {condition: service_healthy}
    deploy:
      resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["4", "5", "6", "7"]}]}}

  vllm-writer-2:
    extends: {file: deploy/vllm.yml, service: writer}
    depends_on:
      vllm-writer: {condition: service_healthy}  # by then the weights are downloaded
    deploy:
      resources: {reservations: {devices: [{driver: nvidia, capabilities: [gpu], device_ids: ["1"]}]}}

  writer:
    environment:
      VIDEOEVOLVE_MODELS__WRITER__REPLICAS: http://vllm-writer-2:8000/v1
    depends_on:
      vllm-writer-2: {condition: service_healthy}

  policy:
    environment:
      VIDEOEVOLVE_MODELS__RETRIEVAL__TRAINABLE: "true"
      VIDEOEVOLVE_MODELS__CONTROLLER__TRAINABLE: "true"
    volumes: [{<<: *runs, read_only: true}]

  vllm-retrieval: *takes-weights
  vllm-controller: *takes-weights
