# Put FAIRSAY_URL and POSTGRES_PASSWORD in a file named .env, then: docker compose up -d
x-fairsay: &fairsay
  build: .
  restart: unless-stopped
  init: true
  volumes:
    - data:/data
  environment:
    DATABASE_URL: postgres://fairsay:${POSTGRES_PASSWORD:?set it in .env}@database/fairsay
    FAIRSAY_URL: ${FAIRSAY_URL:?set it in .env}
    FAIRSAY_PROXIES: "1"
  depends_on:
    database:
      condition: service_healthy

services:
  web:
    <<: *fairsay
    command: sh -c "fairsay migrate && exec gunicorn -c python:fairsay.gunicorn --bind 0.0.0.0:8000"

  worker:
    <<: *fairsay
    command: fairsay worker
    cpu_shares: 100 # participants' pages get the processor first

  database:
    image: postgres:17
    restart: unless-stopped
    # A failed statement would otherwise be logged with the answers in it.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: fairsay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username fairsay
      interval: 3s
      retries: 20

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - "80:80"
      - "443:443"
    environment:
      FAIRSAY_URL: ${FAIRSAY_URL:?set it in .env}
      FAIRSAY_UPSTREAM: web:8000
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  data:
  database:
  certificates:
