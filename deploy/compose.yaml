# A server, PostgreSQL and one runner without a GPU. docs/operating/operations.md has the steps.
name: pleasetest

services:
  server:
    build: {context: .., target: server}
    restart: unless-stopped
    environment:
      PLEASETEST_ENV_FILE: /etc/pleasetest/pleasetest.env
      PLEASETEST_DATABASE: postgres://pleasetest@postgres/pleasetest
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      # What `pleasetest init` and `pleasetest setup` wrote.
      - {type: bind, source: ./settings, target: /etc/pleasetest, read_only: true, bind: {create_host_path: false}}
      - data:/data
    # Plain HTTP, for a proxy with TLS on this machine.
    ports: ["127.0.0.1:8080:8080"]
    networks: [database, runners]
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 20s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pleasetest
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=pleasetest]
      interval: 5s
      retries: 12

  # The container is the sandbox. It runs one job and starts again, and all that a job can write is lost then.
  runner:
    build: {context: .., target: runner}
    restart: unless-stopped
    # Docker's network reaches a cloud's metadata service. Root closes that, but for DNS, and then gives up every capability.
    user: "0"
    entrypoint:
      - sh
      - -ec
      - |
        nft 'table ip pleasetest { chain output { type filter hook output priority filter
          meta l4proto { tcp, udp } th dport 53 accept
          ip daddr { 169.254.0.0/16, 100.100.100.200, 168.63.129.16, 192.0.0.192, 100.96.0.96 } reject
        }; }'
        exec setpriv --reuid=65532 --regid=65532 --clear-groups --inh-caps=-all pleasetest "$$@"
      - sh
    command: [runner, --server=http://server:8080, --allow-http, --no-sandbox, --one-shot, --work-dir=/tmp/work]
    environment:
      HOME: /tmp
      # Not a file, which a job could read.
      PLEASETEST_TOKEN: ${RUNNER_TOKEN:-}
    networks: [runners]
    depends_on: [server]
    stop_grace_period: 30s
    read_only: true
    tmpfs: ["/tmp:exec,mode=1777,size=4g"]
    # The runner can make no cgroups in a container. Its files count as memory too.
    mem_limit: ${RUNNER_MEMORY:-8g}
    memswap_limit: ${RUNNER_MEMORY:-8g}
    pids_limit: 8192
    cap_drop: [ALL]
    cap_add: [NET_ADMIN, SETGID, SETUID]
    security_opt: ["no-new-privileges:true"]

networks:
  database: {internal: true}
  # The runner's filter is for IPv4.
  runners: {enable_ipv6: false}

volumes:
  data: {}
  postgres: {}
