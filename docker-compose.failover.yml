# Adds PostgreSQL, a second namenode and a second coordinator. docs/failover.md explains it.
#
#   export COMPOSE_FILE=docker-compose.yml:docker-compose.failover.yml
#   export MRCLUSTER_DATABASE_PASSWORD=...
#   docker compose up -d

x-elected: &elected
  environment:
    MRCLUSTER_HEALTH_DIR: /dev/shm/health
    PGPASSWORD: &password ${MRCLUSTER_DATABASE_PASSWORD:?choose a password for PostgreSQL}

# As `x-server` in docker-compose.yml, whose anchors do not reach into this file.
x-standby: &standby
  <<: *elected
  image: ${MRCLUSTER_IMAGE:-mrcluster}
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: json-file
    options: { max-size: 16m, max-file: "2" }
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    init: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD-SHELL, "find /dev/shm/health/* -newermt '-20 seconds' | grep -q ."]
    interval: 30s
    start_period: 60s

services:
  # No port is published: only this project's containers reach it.
  postgres:
    image: ${MRCLUSTER_POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: mrcluster
      POSTGRES_PASSWORD: *password
    volumes: [postgres:/var/lib/postgresql/data]

  init:
    command:
      - mrctl
      - init
      - namenode,namenode2
      - --coordinator=coordinator,coordinator2
      - --web=web
      - --database=postgresql://mrcluster@postgres/mrcluster

  namenode: *elected
  coordinator: *elected

  namenode2:
    <<: *standby
    hostname: namenode2
    labels: [mrcluster.role=namenode]
    command: [mrctl, serve, namenode, --data-dir=/data]
    ports: ["127.0.0.1:${MRCLUSTER_NAMENODE2_PORT:-8021}:8020"]
    volumes: [settings:/etc/mrcluster:ro, namenode2:/data]

  coordinator2:
    <<: *standby
    hostname: coordinator2
    labels: [mrcluster.role=coordinator]
    command: [mrctl, serve, coordinator, --data-dir=/data]
    ports: ["127.0.0.1:${MRCLUSTER_COORDINATOR2_PORT:-8033}:8032"]
    volumes: [settings:/etc/mrcluster:ro]

volumes:
  postgres:
  namenode2:
