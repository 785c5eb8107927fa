# A cluster of four nodes. docs/clusters.md explains it.
#
#   docker compose up -d
#   docker compose run --rm client dfs ls /

x-container: &container
  image: ${MRCLUSTER_IMAGE:-mrcluster}
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: { max-size: 16m, max-file: "2" }

x-server: &server
  <<: *container
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    init: { condition: service_completed_successfully }
  environment:
    # Each server keeps touching a file of its own here, for as long as it answers calls.
    MRCLUSTER_HEALTH_DIR: /dev/shm/health
  healthcheck: &health
    test: [CMD-SHELL, "find /dev/shm/health/* -newermt '-20 seconds' | grep -q ."]
    # Docker starts a process in the container for each check, which costs more than an idle server.
    interval: 30s
    start_period: 60s

x-node: &node
  <<: *server
  command: [mrctl, serve, node, --data-dir=/data, --share=4]
  healthcheck:
    <<: *health
    test: [CMD-SHELL, "find /dev/shm/health/* -newermt '-20 seconds' | wc -l | grep -qx 2"]

services:
  # Makes the token and the certificates at the first start, and leaves them alone after that.
  init:
    <<: *container
    build: { context: ., dockerfile: deploy/Dockerfile, args: [BASE_IMAGE] }
    command: [mrctl, init, namenode, --coordinator=coordinator, --web=web]
    network_mode: none
    volumes: [settings:/etc/mrcluster]

  namenode:
    <<: *server
    hostname: namenode
    labels: [mrcluster.role=namenode]
    command: [mrctl, serve, namenode, --data-dir=/data]
    ports: ["127.0.0.1:${MRCLUSTER_NAMENODE_PORT:-8020}:8020"]
    volumes: [settings:/etc/mrcluster:ro, namenode:/data]

  coordinator:
    <<: *server
    hostname: coordinator
    labels: [mrcluster.role=coordinator]
    command: [mrctl, serve, coordinator, --data-dir=/data]
    ports: ["127.0.0.1:${MRCLUSTER_COORDINATOR_PORT:-8032}:8032"]
    volumes: [settings:/etc/mrcluster:ro, coordinator:/data]

  web:
    <<: *server
    hostname: web
    labels: [mrcluster.role=web]
    command: [mrctl, serve, web]
    ports: ["127.0.0.1:${MRCLUSTER_WEB_PORT:-9870}:9870"]
    volumes: [settings:/etc/mrcluster:ro]

  # A node is a datanode and the worker beside it. Each needs its own name and volume, so to add
  # one, copy a service: `--scale` would make the copies share both.
  node1:
    <<: *node
    hostname: node1
    volumes: [settings:/etc/mrcluster:ro, node1:/data]

  node2:
    <<: *node
    hostname: node2
    volumes: [settings:/etc/mrcluster:ro, node2:/data]

  node3:
    <<: *node
    hostname: node3
    volumes: [settings:/etc/mrcluster:ro, node3:/data]

  node4:
    <<: *node
    hostname: node4
    volumes: [settings:/etc/mrcluster:ro, node4:/data]

  # Runs one command, in this folder, which it can read but not change.
  client:
    <<: *container
    profiles: [client]
    working_dir: /project
    volumes: [settings:/etc/mrcluster:ro, .:/project:ro]

volumes:
  settings:
  namenode:
  coordinator:
  node1:
  node2:
  node3:
  node4:
