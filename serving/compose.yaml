# Serves the export in ./models/scenes, or the one that the variable EXPORT names.
services:
  serving:
    image: tensorflow/serving:2.21.0
    command:
      - --model_config_file=/config/models.config
      - --model_config_file_poll_wait_seconds=10
      # Batching is off: a batch has one status, so one caller's bad request would fail its neighbours'.
    ports:
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - type: bind
        source: ${EXPORT:-./models/scenes}
        target: /models/scenes
        read_only: true
        bind: {create_host_path: false}
      - ./config:/config:ro
    restart: unless-stopped
