# The `paper` profile on two GPUs of 80 GB: the Writer on the first, the other three models on the second.
#   docker compose -f docker-compose.yml -f deploy/compose.paper.yml up --wait

x-vllm: &vllm
  extends: {file: deploy/vllm.yml, service: vllm}

x-gpu: &gpu {driver: nvidia, capabilities: [gpu]}

x-profile: &profile
  VIDEOEVOLVE_PROFILE: paper
  VIDEOEVOLVE_CONFIG: /state/secrets/vllm.toml
  VIDEOEVOLVE_MODELS__WRITER__URL: http://vllm-writer:8000/v1
  VIDEOEVOLVE_MODELS__RETRIEVAL__URL: http://vllm-retrieval:8000/v1
  VIDEOEVOLVE_MODELS__RETRIEVAL__CACHE_TOKENS: "${RETRIEVAL_CACHE_TOKENS:-110000}"
  VIDEOEVOLVE_MODELS__CONTROLLER__URL: http://vllm-controller:8000/v1
  VIDEOEVOLVE_EMBEDDING__URL: http://vllm-embedding:8000/v1

services:
  vllm-writer:
    extends: {file: deploy/vllm.yml, service: writer}
    depends_on:
      credentials: {condition: service_completed_successfully}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${WRITER_GPU:-0}"]}]}}}

  # These three start one after another, because each sizes its cache from the memory that it finds free.
  vllm-retrieval:
    <<: *vllm
    command: >-
      Qwen/Qwen3-VL-8B-Instruct --config /state/secrets/vllm.yaml --max-model-len 65536
      --gpu-memory-utilization ${RETRIEVAL_SHARE:-0.45}
      --limit-mm-per-prompt '{"image":192,"video":0}' --mm-processor-cache-gb 16 --generation-config vllm
      --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'
      --logprobs-mode processed_logprobs --enable-scale-out ${POLICY_FLAGS:-}
    depends_on:
      credentials: {condition: service_completed_successfully}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${RETRIEVAL_GPU:-1}"]}]}}}

  vllm-controller:
    <<: *vllm
    command: >-
      Qwen/Qwen3.5-4B --config /state/secrets/vllm.yaml --max-model-len 48000
      --gpu-memory-utilization ${CONTROLLER_SHARE:-0.22}
      --max-num-seqs ${CONTROLLER_SEQUENCES:-32} --limit-mm-per-prompt '{"image":32,"video":0}' --generation-config vllm
      --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'
      --logprobs-mode processed_logprobs --enable-scale-out ${POLICY_FLAGS:-}
    depends_on:
      vllm-retrieval: {condition: service_healthy}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${CONTROLLER_GPU:-1}"]}]}}}

  vllm-embedding:
    <<: *vllm
    command: >-
      Qwen/Qwen3-Embedding-8B --config /state/secrets/vllm.yaml --max-model-len 8192 --gpu-memory-utilization 0.25
      --runner pooling
    depends_on:
      vllm-controller: {condition: service_healthy}
    deploy: {resources: {reservations: {devices: [{<<: *gpu, device_ids: ["${EMBEDDING_GPU:-1}"]}]}}}

  writer:
    environment: *profile
    networks: [default, vllm]
    depends_on:
      vllm-writer: {condition: service_healthy}

  embedding:
    environment: *profile
    networks: [default, vllm]
    depends_on:
      vllm-embedding: {condition: service_healthy}

  policy:
    environment: *profile
    networks: [default, vllm]
    depends_on:
      vllm-controller: {condition: service_healthy}

  tools:
    environment: *profile

  gateway:
    environment: *profile

networks:
  vllm:

volumes:
  vllm-cache:
