# Two replicas of news.pyrec, on one Redis. docs/serve.md says how to use it.
x-replica: &replica
  build: .
  restart: unless-stopped
  stop_grace_period: 2m # to drain and to save
  depends_on:
    redis:
      condition: service_healthy
  environment:
    PYREC_JOURNAL: redis://redis:6379
    PYREC_TOKEN: ${PYREC_TOKEN:?set PYREC_TOKEN to a long random text}
    PYREC_FEED_TOKEN: ${PYREC_FEED_TOKEN:-}

services:
  redis: # it publishes no port, so only the replicas reach it
    image: redis:7
    command: ["redis-server", "--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction"]
    restart: unless-stopped
    healthcheck:
      test: ["CMD", "redis-cli", "-e", "ping"]
      interval: 2s
    volumes: ["redis:/data"]
  one:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["one:/data", "./news.pyrec:/seed/model.pyrec:ro"]
  two:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]
    volumes: ["two:/data", "./news.pyrec:/seed/model.pyrec:ro"]

volumes:
  redis:
  one:
  two:
